"""Substitution along a Sweep. Threads share out the right-hand sides."""

from libc.limits cimport INT_MAX
from libc.stdint cimport int64_t

from sdcz_kernels.cpu.tasks cimport Part, Span, Task, run, typed
from sdcz_kernels.cpu.tiles cimport SPREAD, Single, Spread, share_columns, tile_count, tile_t, tile_width
from sdcz_kernels.cpu.values cimport complex64, complex128, conjugate_if, load, value_t
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.triangular cimport Solve
from sdcz_kernels.views cimport Dense, Precision, element_size


cdef struct Job:
    Sweep sweep
    Solve system
    int* pivot


cdef int _substitute(value_t* x, tile_t* tile, const Job* job, int64_t column) noexcept nogil:
    """Solve for one tile of columns. Returns the least row with a zero pivot, or INT_MAX."""
    cdef Solve system = job.system
    cdef Sweep sweep = job.sweep
    cdef const value_t* values = <const value_t*>system.values
    cdef const value_t* b = <const value_t*>system.b.data + column * system.b.col_stride
    cdef int64_t i, k = 0, x_row = system.x.row_stride, x_step = system.x.col_stride
    cdef int t, width = tile_width(tile), least = INT_MAX
    cdef value_t alpha = 0, value
    cdef value_t sums[SPREAD]
    cdef Step step
    load(system.alpha, &alpha)
    x += column * system.x.col_stride
    for i in range(sweep.rows):
        step = sweep.steps[i]
        for t in range(width):
            sums[t] = alpha * b[step.row * system.b.row_stride + t * system.b.col_stride]
        while k < step.stop:
            value = conjugate_if(system.conjugate, values[sweep.entries[k].position])
            for t in range(width):
                sums[t] = sums[t] - value * x[sweep.entries[k].column * x_row + t * x_step]
            k += 1
        if not system.unit:
            value = 0
            if step.diagonal >= 0:
                value = conjugate_if(system.conjugate, values[step.diagonal])
            if value == 0:
                least = min(least, step.row)
            for t in range(width):
                sums[t] = sums[t] / value
        for t in range(width):
            x[step.row * x_row + t * x_step] = sums[t]
    return least


cdef int _solve(value_t* x, const Job* job, Part part) noexcept nogil:
    cdef Span columns = share_columns(part, job.system.x.cols)
    cdef int64_t column = columns.start
    cdef int least = INT_MAX
    while column < columns.stop:
        if columns.stop - column >= SPREAD:
            least = _substitute(x, <Spread*>NULL, job, column)
            column += SPREAD
        else:
            least = _substitute(x, <Single*>NULL, job, column)
            column += 1
    if part.index == 0 and least != INT_MAX:  # every column meets the same pivots
        job.pivot[0] = least
    return 0


cdef Block _set_aside(Queue q, Precision p, Dense* b):
    """Point b at a copy of itself."""
    cdef size_t size = ((b.rows - 1) * b.row_stride + (b.cols - 1) * b.col_stride + 1) * element_size(p)
    cdef Block copy = q.scratch(size)
    q.copy(copy.data, b.data, size)
    b.data = copy.data
    return copy


cdef int solve(Queue q, Precision p, Sweep sweep, const Solve* system) except -2:
    """Returns the least row whose pivot is missing or zero, or -1."""
    cdef int pivot = -1
    cdef Job job = Job(sweep, system[0], &pivot)
    cdef Dense b = system.b, x = system.x
    if sweep.rows == 0 or x.cols == 0:
        return -1
    if b.data == x.data and (b.row_stride != x.row_stride or (x.cols > 1 and b.col_stride != x.col_stride)):
        _copy = _set_aside(q, p, &job.system.b)
    cdef Task task = typed(p, <void*>_solve[float], <void*>_solve[double], <void*>_solve[complex64],
                           <void*>_solve[complex128])
    cdef int64_t work = (<int64_t>sweep.steps[sweep.rows - 1].stop + sweep.rows) * x.cols
    run(task, x.data, &job, work, tile_count(x.cols))
    return pivot
