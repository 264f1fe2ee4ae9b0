"""Band systems by Gaussian elimination, row after row.

One system is a chain of dependent divisions, so several go in step where there are several, and threads share them
out. U is kept in scratch memory, scaled to a unit diagonal, which leaves no division in the back substitution.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from sdcz_kernels.banded cimport Banded, Bands
from sdcz_kernels.cpu.tasks cimport Part, Span, Task, run, share, thread_count, typed
from sdcz_kernels.cpu.values cimport complex64, complex128, real_t, value_t
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.views cimport Precision, element_size

cdef enum:
    LANES = 8  # systems in step
    WORK_PER_ROW = 8


# Stand-ins whose size tells the compiler a loop's length.
cdef struct One:
    char size[1]

cdef struct Two:
    char size[2]

cdef struct Lanes:
    char size[LANES]

ctypedef fused reach_t:
    One
    Two

ctypedef fused lanes_t:
    One
    Lanes


cdef struct Job:
    Bands systems
    size_t factor_bytes  # for each part


cdef inline double _size(value_t value) noexcept nogil:
    if value_t in real_t:
        return fabs(value)
    else:
        return fabs(value.real) + fabs(value.imag)


cdef inline void _load(value_t* row, reach_t* _, const Bands* a, int64_t system, int64_t i, int skip) noexcept nogil:
    """Row i from column i - reach + skip on, and then its right-hand side. Past the end, all zeros."""
    cdef int j, reach = sizeof(reach_t)
    cdef int64_t at = i * a.row_stride + system * a.band_stride
    for j in range(2 * reach + 2):
        row[j] = 0
    for j in range(skip, 2 * reach + 1):
        if i + max(j - reach, 0) < a.rows:
            row[j - skip] = (<const value_t*>a.diagonals[j])[at]
    if i < a.rows:
        row[2 * reach + 1] = (<const value_t*>a.x)[i * a.row_stride + system * a.x_stride]


cdef inline value_t _step(value_t* w, reach_t* _, value_t* pivot, value_t* u, bint pivoting) noexcept nogil:
    """Clear the first column of the `reach` rows in w and the one that enters as `pivot`, and shift them into w.

    Stores the pivot row in u, and returns its right-hand side.
    """
    cdef int i, j, reach = sizeof(reach_t), side = 2 * reach + 1
    cdef value_t factor, scale = 1
    cdef value_t* row
    for i in range(reach - 1, -1, -1):  # leaves the rows in order unless one must go first
        row = w + i * (side + 1)
        if not (pivoting and _size(pivot[0]) > _size(row[0])):
            for j in range(side + 1):
                pivot[j], row[j] = row[j], pivot[j]
    scale = scale / pivot[0]
    for j in range(1, side + 1):
        pivot[j] = pivot[j] * scale
    for i in range(reach):
        row = w + i * (side + 1)
        factor = row[0]
        for j in range(1, side):
            row[j - 1] = row[j] - factor * pivot[j]
        row[side - 1], row[side] = 0, row[side] - factor * pivot[side]
    for j in range(2 * reach):
        if j < reach or pivoting:
            u[j] = pivot[j + 1]
    return pivot[side]


cdef void _solve(value_t* u, reach_t* tag, lanes_t* _, Bands a, int64_t first, int count) noexcept nogil:
    cdef int j, lane, reach = sizeof(reach_t), lanes = 1 if lanes_t is One else count
    cdef int kept = 2 * reach if a.pivoting else reach
    cdef int64_t i, lane_step = kept if a.band_stride else 0, row_step = kept + (lanes - 1) * lane_step
    cdef value_t* x = <value_t*>a.x + first * a.x_stride
    cdef value_t w[LANES][12]
    cdef value_t entering[6]
    cdef value_t total
    for lane in range(lanes):
        for j in range(reach):
            _load(&w[lane][j * (2 * reach + 2)], tag, &a, first + lane, j, reach - j)
    for i in range(a.rows):
        for lane in range(lanes):
            _load(&entering[0], tag, &a, first + lane, i + reach, 0)
            total = _step(&w[lane][0], tag, &entering[0], u + i * row_step + lane * lane_step, a.pivoting)
            x[i * a.row_stride + <int64_t>lane * a.x_stride] = total

    for lane in range(lanes):  # w now holds the unknowns just below the row
        for j in range(2 * reach):
            w[lane][j] = 0
    for i in range(a.rows - 1, -1, -1):
        for lane in range(lanes):
            total = x[i * a.row_stride + <int64_t>lane * a.x_stride]
            for j in range(2 * reach - 1, -1, -1):
                if j < reach or a.pivoting:
                    total = total - u[i * row_step + lane * lane_step + j] * w[lane][j]
                w[lane][j] = w[lane][j - 1] if j else total
            x[i * a.row_stride + <int64_t>lane * a.x_stride] = total


cdef int _solve_part(value_t* factors, const Job* job, Part part) noexcept nogil:
    cdef Span systems = share(part, job.systems.count)
    cdef value_t* u = <value_t*>(<char*>factors + part.index * job.factor_bytes)
    cdef int count
    while systems.start < systems.stop:
        count = min(<int64_t>LANES, systems.stop - systems.start)
        if job.systems.reach == 2:
            _solve(u, <Two*>NULL, <Lanes*>NULL, job.systems, systems.start, count)
        elif count > 1:
            _solve(u, <One*>NULL, <Lanes*>NULL, job.systems, systems.start, count)
        else:
            _solve(u, <One*>NULL, <One*>NULL, job.systems, systems.start, count)
        systems.start += count
    return 0


cdef class HostBanded(Banded):
    cdef int solve(self, Queue q, Precision p, const Bands* systems) except -1:
        cdef int parts = min(thread_count(), systems.count)
        cdef size_t matrices = min(<int>LANES, systems.count) if systems.band_stride else 1
        cdef size_t size = matrices * systems.rows * systems.reach * (1 + systems.pivoting) * element_size(p)
        cdef Block factors = q.scratch(parts * size)
        cdef Job job = Job(systems[0], size)
        cdef Task task = typed(p, <void*>_solve_part[float], <void*>_solve_part[double], <void*>_solve_part[complex64],
                               <void*>_solve_part[complex128])
        return run(task, factors.data, &job, <int64_t>WORK_PER_ROW * systems.rows * systems.count, parts)


PRIMITIVES = HostBanded()
