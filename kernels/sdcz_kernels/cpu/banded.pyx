"""Band systems by Gaussian elimination, row after row.

One system is a chain of dependent divisions, so a group of them take turns at a few rows each, which lets the
processor overlap their chains. Threads share out the systems. U is kept in scratch memory, scaled to a unit diagonal,
which leaves no division in the back substitution.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from sdcz_kernels.banded cimport Banded, Bands, upper_diagonals
from sdcz_kernels.cpu.tasks cimport Part, Span, Task, run, share, thread_count, typed
from sdcz_kernels.cpu.values cimport complex64, complex128, real_t, value_t
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.views cimport Precision, element_size

cdef enum:
    GROUP = 4
    INTERLEAVED_GROUP = 256  # long enough runs of memory to be prefetched
    TURN = 4  # rows
    FRONT = 12  # values in the rows that wait for their pivot
    WORK_PER_ROW = 8


# Stand-ins whose size tells the compiler how many diagonals U has above its main one.
cdef struct Unpivoted:
    char diagonals[1]

cdef struct Pivoted:
    char diagonals[2]

cdef struct Pentadiagonal:
    char diagonals[4]

ctypedef fused method_t:
    Unpivoted
    Pivoted
    Pentadiagonal


cdef struct Job:
    Bands systems
    int group
    size_t factor_bytes  # for each part


cdef inline double _size(value_t value) noexcept nogil:
    if value_t in real_t:
        return fabs(value)
    else:
        return fabs(value.real) + fabs(value.imag)


cdef inline value_t _inverse(value_t value) noexcept nogil:
    cdef value_t result = 1
    cdef double scale
    if value_t not in real_t:
        if 1e-150 < _size(value) < 1e150:  # one division, where the squares stay in range
            scale = 1 / (<double>value.real * value.real + <double>value.imag * value.imag)
            result.real, result.imag = value.real * scale, -value.imag * scale
            return result
    return result / value


cdef inline void _load(value_t* row, method_t* _, const Bands* a, int64_t system, int64_t i, int skip) noexcept nogil:
    """Row i from column i - reach + skip on, and then its right-hand side. Past the end, all zeros."""
    cdef int j, reach = 2 if method_t is Pentadiagonal else 1
    cdef int64_t at = i * a.row_stride + system * a.band_stride
    for j in range(2 * reach + 2):
        row[j] = 0
    for j in range(skip, 2 * reach + 1):
        if i + max(j - reach, 0) < a.rows:
            row[j - skip] = (<const value_t*>a.diagonals[j])[at]
    if i < a.rows:
        row[2 * reach + 1] = (<const value_t*>a.x)[i * a.row_stride + system * a.x_stride]


cdef inline value_t _step(value_t* w, method_t* _, value_t* pivot, value_t* u) noexcept nogil:
    """Clear the first column of the `reach` rows in w and the one that enters as `pivot`, and shift them into w.

    Stores the pivot row in u, and returns its right-hand side.
    """
    cdef int i, j, reach = 2 if method_t is Pentadiagonal else 1, side = 2 * reach + 1
    cdef value_t factor, scale
    cdef value_t* row
    for i in range(reach - 1, -1, -1):  # leaves the rows in order unless one must go first
        row = w + i * (side + 1)
        if method_t is Unpivoted or not _size(pivot[0]) > _size(row[0]):
            for j in range(side + 1):
                pivot[j], row[j] = row[j], pivot[j]
    scale = _inverse(pivot[0])
    for j in range(1, side + 1):
        pivot[j] = pivot[j] * scale
    for i in range(reach):
        row = w + i * (side + 1)
        factor = row[0]
        for j in range(1, side):
            row[j - 1] = row[j] - factor * pivot[j] if j <= <int>sizeof(method_t) else row[j]
        row[side - 1], row[side] = 0, row[side] - factor * pivot[side]
    for j in range(<int>sizeof(method_t)):
        u[j] = pivot[j + 1]
    return pivot[side]


cdef void _solve(value_t* factors, method_t* tag, Bands a, int64_t first, int count) noexcept nogil:
    cdef int j, member, kept = sizeof(method_t), reach = 2 if method_t is Pentadiagonal else 1, length = 2 * reach + 2
    cdef int64_t i, top, turn = a.rows if count == 1 else 1 if a.interleaved else TURN
    cdef int64_t member_step = kept if a.band_stride else 0, row_step = kept + (count - 1) * member_step
    cdef value_t fronts[INTERLEAVED_GROUP][FRONT]
    cdef value_t w[FRONT]
    cdef value_t entering[FRONT]
    cdef value_t total
    cdef value_t* u
    cdef value_t* x
    for member in range(count):
        for j in range(reach):
            _load(&fronts[member][j * length], tag, &a, first + member, j, reach - j)
    top = 0
    while top < a.rows:
        for member in range(count):
            u, x = factors + member * member_step, <value_t*>a.x + (first + member) * a.x_stride
            for j in range(reach * length):
                w[j] = fronts[member][j]
            for i in range(top, min(top + turn, <int64_t>a.rows)):
                _load(&entering[0], tag, &a, first + member, i + reach, 0)
                x[i * a.row_stride] = _step(&w[0], tag, &entering[0], u + i * row_step)
            for j in range(reach * length):
                fronts[member][j] = w[j]
        top += turn

    for member in range(count):  # a front now holds the unknowns just below the row
        for j in range(kept):
            fronts[member][j] = 0
    while top > 0:
        top -= turn
        for member in range(count):
            u, x = factors + member * member_step, <value_t*>a.x + (first + member) * a.x_stride
            for j in range(kept):
                w[j] = fronts[member][j]
            for i in range(min(top + turn, <int64_t>a.rows) - 1, top - 1, -1):
                total = x[i * a.row_stride]
                for j in range(kept - 1, -1, -1):
                    total = total - u[i * row_step + j] * w[j]
                    w[j] = w[j - 1] if j else total
                x[i * a.row_stride] = total
            for j in range(kept):
                fronts[member][j] = w[j]


cdef int _solve_part(value_t* factors, const Job* job, Part part) noexcept nogil:
    cdef Span systems = share(part, job.systems.count)
    cdef value_t* u = <value_t*>(<char*>factors + part.index * job.factor_bytes)
    cdef int count
    while systems.start < systems.stop:
        count = min(<int64_t>job.group, systems.stop - systems.start)
        if job.systems.reach == 2:
            _solve(u, <Pentadiagonal*>NULL, job.systems, systems.start, count)
        elif job.systems.pivoting:
            _solve(u, <Pivoted*>NULL, job.systems, systems.start, count)
        else:
            _solve(u, <Unpivoted*>NULL, job.systems, systems.start, count)
        systems.start += count
    return 0


cdef class HostBanded(Banded):
    cdef int solve(self, Queue q, Precision p, const Bands* systems) except -1:
        cdef int parts = min(thread_count(), systems.count)
        cdef int group = INTERLEAVED_GROUP if systems.interleaved else GROUP
        group = min(group, (systems.count - 1) // parts + 1)
        cdef size_t matrices = group if systems.band_stride else 1
        cdef size_t size = matrices * systems.rows * upper_diagonals(systems) * element_size(p)
        cdef Block factors = q.scratch(parts * size)
        cdef Job job = Job(systems[0], group, size)
        cdef Task task = typed(p, <void*>_solve_part[float], <void*>_solve_part[double], <void*>_solve_part[complex64],
                               <void*>_solve_part[complex128])
        return run(task, factors.data, &job, <int64_t>WORK_PER_ROW * systems.rows * systems.count, parts)


PRIMITIVES = HostBanded()
