# distutils: language = c++
"""The levels of a triangle, from which its solver and its factorizer are built. Launchers of src/levels.cu."""

from sdcz_kernels.cuda.dataflow cimport Cells, Depth
from sdcz_kernels.cuda.factorizer cimport Factorizer
from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, pack
from sdcz_kernels.cuda.solver cimport Solver
from sdcz_kernels.cuda.sorting cimport key_offsets, sort_positions
from sdcz_kernels.triangular cimport Boost, Factorization, Solve
from sdcz_kernels.views cimport Precision

from sdcz_kernels.cuda.tuning import TUNING

cdef Kernel FIND_LEVELS = Kernel("levels.cu", "find_levels")


cdef class CudaSchedule(Schedule):
    cdef Block owner  # of the triangle's memory
    cdef Triangle triangle
    cdef int nnz
    cdef Depth depth
    cdef Block level_of  # by row
    cdef Solver solver
    cdef Factorizer factorizer

    cdef Block sort_by_level(self, Queue q):
        """The rows in the order of their levels, and then those levels."""
        cdef int rows = self.triangle.rows
        cdef Block listed = q.scratch(2 * sizeof(int) * rows)
        cdef int* order = <int*>listed.data
        sort_positions(q, <int*>self.level_of.data, rows, self.depth.deepest, order + rows, order)
        return listed

    cdef int find_levels(self, Queue q) except -1:
        if self.level_rows is not None:
            return 0
        cdef int rows = self.triangle.rows
        cdef Block level_rows = q.allocate(sizeof(int) * rows)
        cdef Block level_ptr = q.allocate(sizeof(int) * (<size_t>self.levels + 1))
        cdef Block listed = self.sort_by_level(q)
        q.copy(level_rows.data, listed.data, level_rows.size)
        key_offsets(q, <int*>listed.data + rows, rows, self.levels, <int*>level_ptr.data)
        q.synchronize()
        if self.level_rows is None:  # another thread may have got there while this one waited
            self.level_ptr, self.level_rows = level_ptr, level_rows
        return 0

    cdef int prepare_solve(self, Queue q) except -1:
        if self.solver is not None:
            return 0
        cdef Solver solver = Solver()
        solver.lay_out(q, self.triangle, <int*>self.level_of.data, self.depth)
        q.synchronize()
        if self.solver is None:
            self.solver = solver
        return 0

    cdef int prepare_factor(self, Queue q, Factorization kind) except -1:
        if self.factorizer is not None:
            return 0
        cdef Factorizer factorizer = Factorizer()
        cdef Block listed = self.sort_by_level(q)
        cdef int* order = <int*>listed.data
        factorizer.seat(
            q, self.triangle, self.nnz, self.depth.dependencies + 1, order, order + self.triangle.rows, self.levels
        )
        q.synchronize()
        if self.factorizer is None:
            self.factorizer = factorizer
        return 0

    cdef int solve(self, Queue q, Precision p, const Solve* system, int* pivot) except -1:
        return self.solver.solve(q, p, system, pivot)

    cdef int factor(
        self, Queue q, Precision p, Factorization kind, void* values, Boost boost, int* pivot
    ) except -1:
        return self.factorizer.factor(q, p, kind, values, boost, pivot)


cdef Schedule analyse(Queue q, Triangle triangle, int nnz, Block owner):
    cdef CudaSchedule schedule = CudaSchedule()
    cdef int rows = triangle.rows
    schedule.owner, schedule.triangle, schedule.nnz = owner, triangle, nnz
    schedule.level_of = q.allocate(sizeof(int) * rows)
    cdef Cells cells = Cells(q, sizeof(Depth))
    cdef Shape shape = Shape(ceil_div(rows, TUNING.LEVEL_THREADS), TUNING.LEVEL_THREADS, 0)
    cells.blank(q, NULL)
    q.fill(schedule.level_of.data, 0xFF, schedule.level_of.size)
    FIND_LEVELS.run(q, shape, pack(triangle, schedule.level_of.data, cells.ticket, cells.data))
    q.download(&schedule.depth, cells.data, sizeof(Depth))
    schedule.levels = schedule.depth.deepest + 1
    return schedule
