"""c = alpha op(a) b + beta c.

A plain product gathers: each row of c is summed by one thread, in the order of a's entries. Any other scatters, and
threads share out the columns of c instead. Either way the bits do not depend on the number of threads.
"""

from libc.stdint cimport int64_t

from sdcz_kernels.cpu.checks cimport raise_fault
from sdcz_kernels.cpu.indexing cimport from_base, stored_entries
from sdcz_kernels.cpu.tasks cimport Part, Span, Task, run, share, share_rows, typed
from sdcz_kernels.cpu.tiles cimport SPREAD, WIDEST, Adjacent, Single, Spread, tile_stride, tile_t, tile_width
from sdcz_kernels.cpu.values cimport complex64, complex128, conjugate_if, load, update, value_t
from sdcz_kernels.products cimport Product, Products
from sdcz_kernels.queues cimport Queue
from sdcz_kernels.views cimport ADJOINT, FULL, HERMITIAN, PLAIN, SYMMETRIC, TRANSPOSE, Csr, Precision

cdef enum:
    ENTRIES_PER_PASS = 8192  # so few that they stay in the cache while every tile of columns passes over them


cdef struct Job:
    Product product
    size_t entries
    bint gathers


cdef int _gather(value_t* c, tile_t* tile, const Job* job, Span rows, Span columns) noexcept nogil:
    cdef const Product* product = &job.product
    cdef Csr a = product.a
    cdef const value_t* values = <const value_t*>a.values
    cdef const value_t* b = <const value_t*>product.b.data
    cdef int64_t b_row = product.b.row_stride, b_col = product.b.col_stride, b_step = tile_stride(tile, &product.b)
    cdef int64_t c_row = product.c.row_stride, c_col = product.c.col_stride
    cdef int t, width = tile_width(tile, sizeof(value_t))
    cdef size_t k, j, start, stop = from_base(a.ptr[rows.start], a.base), entries = job.entries
    cdef int64_t i, column
    cdef value_t alpha = 0, beta = 0, value
    cdef value_t sums[WIDEST]
    cdef const value_t* source
    load(product.alpha, &alpha)
    load(product.beta, &beta)
    for i in range(rows.start, rows.stop):
        start, stop = stop, from_base(a.ptr[i + 1], a.base)
        if start > stop or stop > entries:
            return 1
        column = columns.start
        while True:
            for t in range(width):
                sums[t] = 0
            for k in range(start, stop):
                j = from_base(a.ind[k], a.base)
                if j >= <size_t>a.cols:
                    return 1
                value, source = values[k], b + column * b_col + <int64_t>j * b_row
                for t in range(width):
                    sums[t] = sums[t] + value * source[t * b_step]
            for t in range(width):
                update(c + i * c_row + (column + t) * c_col, alpha * sums[t], beta)
            column += width
            if tile_t is not Adjacent or column == columns.stop:
                break
    return 0


cdef int _scatter(value_t* c, tile_t* tile, const Job* job, Span rows, Span columns) noexcept nogil:
    """Entry (i, j) adds to row i of c if it counts where it is stored, and to row j if it counts at (j, i)."""
    cdef Product product = job.product
    cdef Csr a = product.a
    cdef bint mirrored = product.structure == SYMMETRIC or product.structure == HERMITIAN
    cdef bint to_i = mirrored or product.op == PLAIN, to_j = mirrored or product.op != PLAIN
    cdef bint hermitian = product.structure == HERMITIAN, adjoint = product.op == ADJOINT
    cdef bint conjugate_i = product.op == TRANSPOSE if hermitian else adjoint
    cdef bint conjugate_j = product.op != TRANSPOSE if hermitian else adjoint
    cdef int64_t b_step = tile_stride(tile, &product.b), c_step = tile_stride(tile, &product.c), column = columns.start
    cdef int64_t i, j, b_row = product.b.row_stride, c_row = product.c.row_stride
    cdef int t, width = tile_width(tile, sizeof(value_t))
    cdef size_t k, start, stop
    cdef value_t alpha = 0, value
    cdef value_t sums[WIDEST]
    cdef value_t scaled[WIDEST]
    cdef const value_t* b
    cdef value_t* out
    load(product.alpha, &alpha)
    while column < columns.stop:
        b, out = <const value_t*>product.b.data + column * product.b.col_stride, c + column * product.c.col_stride
        for i in range(rows.start, rows.stop):
            start, stop = from_base(a.ptr[i], a.base), from_base(a.ptr[i + 1], a.base)
            if start > stop or stop > job.entries:
                return 1
            for t in range(width):
                sums[t] = scaled[t] = 0
                if to_j:
                    scaled[t] = alpha * conjugate_if(product.conjugate_b, b[i * b_row + t * b_step])
            for k in range(start, stop):
                j = from_base(a.ind[k], a.base)
                if j >= a.cols:
                    return 1
                if product.structure != FULL and (j > i if product.lower else j < i):
                    continue
                if to_i and not (mirrored and j == i):
                    value = conjugate_if(conjugate_i, (<const value_t*>a.values)[k])
                    for t in range(width):
                        sums[t] = sums[t] + value * conjugate_if(product.conjugate_b, b[j * b_row + t * b_step])
                if to_j:
                    value = conjugate_if(adjoint if j == i else conjugate_j, (<const value_t*>a.values)[k])
                    for t in range(width):
                        out[j * c_row + t * c_step] = out[j * c_row + t * c_step] + value * scaled[t]
            if to_i:
                for t in range(width):
                    out[i * c_row + t * c_step] = out[i * c_row + t * c_step] + alpha * sums[t]
        column += width
    return 0


cdef int _tiles(value_t* c, tile_t* tile, const Job* job, Span rows, Span* columns) noexcept nogil:
    """Take as many whole tiles as there are off the front of `columns`."""
    cdef int width = tile_width(tile, sizeof(value_t)), failed = 0
    cdef Span taken
    while columns.stop - columns.start >= width:
        taken = Span(columns.start, columns.start + width)
        if tile_t is Adjacent:
            taken.stop = columns.stop - (columns.stop - columns.start) % width
        failed |= _gather(c, tile, job, rows, taken) if job.gathers else _scatter(c, tile, job, rows, taken)
        columns.start = taken.stop
    return failed


cdef int _block(value_t* c, const Job* job, Span rows, Span columns) noexcept nogil:
    if job.product.b.col_stride == 1 and (job.gathers or job.product.c.col_stride == 1):
        if _tiles(c, <Adjacent*>NULL, job, rows, &columns):
            return 1
    return _tiles(c, <Spread*>NULL, job, rows, &columns) or _tiles(c, <Single*>NULL, job, rows, &columns)


cdef void _scale(value_t* c, const Product* product, Span columns) noexcept nogil:
    cdef value_t beta = 0, zero = 0
    cdef Span outer = columns, inner = Span(0, product.c.rows)
    cdef int64_t i, j, outer_step = product.c.col_stride, inner_step = product.c.row_stride
    load(product.beta, &beta)
    if beta == 1:
        return
    if outer_step < inner_step:
        outer, inner, outer_step, inner_step = inner, outer, inner_step, outer_step
    for j in range(outer.start, outer.stop):
        for i in range(inner.start, inner.stop):
            update(c + j * outer_step + i * inner_step, zero, beta)


cdef int _multiply(value_t* c, const Job* job, Part part) noexcept nogil:
    cdef const Product* product = &job.product
    cdef Span rows = Span(0, product.a.rows), columns = Span(0, product.c.cols)
    if job.gathers:
        rows = share_rows(part, product.a.ptr, product.a.rows)
    else:
        columns = share(part, (product.c.cols + SPREAD - 1) // SPREAD)
        columns = Span(columns.start * SPREAD, min(columns.stop * SPREAD, product.c.cols))
        _scale(c, product, columns)
    cdef int64_t step = product.a.rows
    if job.gathers and product.c.cols > 1:
        step = 1 + ENTRIES_PER_PASS * step // (<int64_t>job.entries + step + 1)
    while rows.start < rows.stop:
        if _block(c, job, Span(rows.start, min(rows.start + step, rows.stop)), columns):
            return 1
        rows.start += step
    return 0


cdef class HostProducts(Products):
    cdef int multiply(self, Queue q, Precision p, const Product* product) except -1:
        cdef int64_t entries = stored_entries(&product.a)
        if entries < 0:
            raise_fault(product.a)
        cdef Job job = Job(product[0], entries, product.op == PLAIN and product.structure == FULL)
        job.gathers = job.gathers and not product.conjugate_b
        cdef Task task = typed(p, <void*>_multiply[float], <void*>_multiply[double], <void*>_multiply[complex64],
                               <void*>_multiply[complex128])
        cdef int64_t most_parts = product.a.rows if job.gathers else (product.c.cols + SPREAD - 1) // SPREAD
        if run(task, product.c.data, &job, (entries + product.c.rows) * product.c.cols, most_parts):
            raise_fault(product.a)
        return 0


PRIMITIVES = HostProducts()
