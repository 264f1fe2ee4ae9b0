"""c = alpha a + beta b, by merging each pair of rows. The loops check the indices as they go."""

from libc.stdint cimport int64_t, uintptr_t

from sdcz_kernels.conversions cimport bounded
from sdcz_kernels.cpu.checks cimport check_csr, check_pointers
from sdcz_kernels.cpu.indexing cimport from_base, unlikely
from sdcz_kernels.cpu.tasks cimport Part, Span, Task, run, share_rows, typed
from sdcz_kernels.cpu.values cimport complex64, complex128, load, value_t

from sdcz_kernels.errors import BadData


# Whatever the indices, a merge takes each row's entries in turn. So the result ascends only if both rows do.
cdef int _count(int* counts, const SparseSum* job, Part part) noexcept nogil:
    cdef Span rows = share_rows(part, job.a.ptr, job.a.rows)
    cdef const int* a = job.a.ind - job.a.base
    cdef const int* b = job.b.ind - job.b.base
    cdef int base_a = job.a.base, base_b = job.b.base
    cdef int64_t row, i, j, end_a, end_b, x, y, last, found, cols = job.a.cols
    for row in range(rows.start, rows.stop):
        i, end_a, j, end_b = job.a.ptr[row], job.a.ptr[row + 1], job.b.ptr[row], job.b.ptr[row + 1]
        last, found = -1, 0
        while i < end_a and j < end_b:
            x, y = from_base(a[i], base_a), from_base(b[j], base_b)
            if x == y:
                i, j = i + 1, j + 1
            elif x < y:
                i += 1
            else:
                x, j = y, j + 1
            if unlikely(x <= last):
                return 1
            last, found = x, found + 1
        counts[row] = found + end_a - i + end_b - j
        while i < end_a or j < end_b:
            x = from_base(a[i], base_a) if i < end_a else from_base(b[j], base_b)
            if unlikely(x <= last):
                return 1
            last, i, j = x, i + 1, j + 1
        if unlikely(last >= cols):
            return 1
    return 0


cdef int _add(value_t* values, const SparseSum* job, Part part) noexcept nogil:
    cdef Span rows = share_rows(part, job.a.ptr, job.a.rows)
    cdef int base_a = job.a.base, base_b = job.b.base, base_c = job.c.base
    cdef const int* a = job.a.ind - base_a
    cdef const int* b = job.b.ind - base_b
    cdef int* c = <int*>job.c.ind - base_c
    cdef int64_t row, i, j, k, end_a, end_b, end_c, x, y, last, cols = job.a.cols, beyond = <int64_t>1 << 32
    cdef value_t alpha, beta, zero = 0
    load(job.alpha, &alpha)
    load(job.beta, &beta)
    # A term whose factor is 0 reads one zero over and over.
    cdef int64_t mask_a = -(alpha != 0), mask_b = -(beta != 0)
    cdef const value_t* of_a = <const value_t*>job.a.values - base_a if mask_a else &zero
    cdef const value_t* of_b = <const value_t*>job.b.values - base_b if mask_b else &zero
    values -= base_c
    for row in range(rows.start, rows.stop):
        i, end_a, j, end_b = job.a.ptr[row], job.a.ptr[row + 1], job.b.ptr[row], job.b.ptr[row + 1]
        k, end_c, last = job.c.ptr[row], job.c.ptr[row + 1], -1
        while k < end_c:
            x = <int64_t>from_base(a[i], base_a) if i < end_a else beyond
            y = <int64_t>from_base(b[j], base_b) if j < end_b else beyond + 1
            if x == y:
                values[k] = alpha * of_a[i & mask_a] + beta * of_b[j & mask_b]
                i, j = i + 1, j + 1
            elif y < x:
                values[k] = beta * of_b[j & mask_b]
                x, j = y, j + 1
            elif unlikely(x == beyond):
                return 1
            else:
                values[k] = alpha * of_a[i & mask_a]
                i += 1
            if unlikely(x <= last):
                return 1
            c[k], last, k = x + base_c, x, k + 1
        if unlikely(i < end_a or j < end_b or last >= cols):
            return 1
    return 0


cdef int _run(Task task, void* output, SparseSum job) except -1:
    job.a, job.b = bounded(job.a), bounded(job.b)
    if run(task, output, &job, check_pointers(job.a) + check_pointers(job.b) + job.a.rows, job.a.rows):
        check_csr(job.a, True)
        check_csr(job.b, True)
        raise BadData(<uintptr_t>job.c.ptr, "does not match the patterns of the terms; count them again")
    return 0


cdef int count(SparseSum job) except -1:
    """Leaves each row's length in c.ptr."""
    return _run(<Task>_count, <int*>job.c.ptr, job)


cdef int add(Precision p, SparseSum job) except -1:
    check_pointers(job.c)
    cdef Task task = typed(p, <void*>_add[float], <void*>_add[double], <void*>_add[complex64], <void*>_add[complex128])
    return _run(task, job.c.values, job)
