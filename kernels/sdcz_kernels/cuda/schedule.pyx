# distutils: language = c++
"""The levels of a triangle, from which its solver and its factorizer are built. Launchers of src/levels.cu."""

from sdcz_kernels.cuda.dataflow cimport Cells
from sdcz_kernels.cuda.factorizer cimport Factorizer
from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, pack
from sdcz_kernels.cuda.solver cimport Solver
from sdcz_kernels.cuda.sorting cimport key_offsets, sort_positions
from sdcz_kernels.triangular cimport Boost, Factorization, Solve
from sdcz_kernels.views cimport Precision

from sdcz_kernels.cuda.tuning import TUNING


cdef struct Depth:
    int deepest
    int dependencies


cdef Kernel FIND_LEVELS = Kernel("levels.cu", "find_levels")


cdef class CudaSchedule(Schedule):
    cdef Block owner  # of the triangle's memory
    cdef Triangle triangle
    cdef Solver solver
    cdef Factorizer factorizer

    cdef int find_levels(self, Queue q) except -1:
        return 0  # `analyse` found them

    cdef int prepare_solve(self, Queue q) except -1:
        cdef Solver solver
        if self.solver is None:
            solver = Solver()
            solver.lay_out(q, self.triangle, <int*>self.level_rows.data, self.levels)
            self.solver = solver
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
    schedule.owner, schedule.triangle = owner, triangle
    schedule.level_rows = q.allocate(sizeof(int) * rows)

    cdef Depth depth
    cdef Cells cells = Cells(q, sizeof(Depth) + sizeof(int) * rows)
    cdef int* levels = <int*>(<Depth*>cells.data + 1)
    cdef Shape shape = Shape(ceil_div(rows, TUNING.LEVEL_THREADS), TUNING.LEVEL_THREADS, 0)
    cells.blank(q, NULL)
    FIND_LEVELS.run(q, shape, pack(triangle, levels, cells.ticket, cells.data))
    q.download(&depth, cells.data, sizeof(Depth))
    schedule.levels = depth.deepest + 1

    cdef Block scratch = q.scratch(sizeof(int) * rows)
    cdef int* sorted_levels = <int*>scratch.data
    cdef int* order = <int*>schedule.level_rows.data
    schedule.level_ptr = q.allocate(sizeof(int) * (<size_t>schedule.levels + 1))
    sort_positions(q, levels, rows, depth.deepest, sorted_levels, order)
    key_offsets(q, sorted_levels, rows, schedule.levels, <int*>schedule.level_ptr.data)
    if triangle.lower:
        schedule.factorizer = Factorizer()
        schedule.factorizer.seat(q, triangle, nnz, depth.dependencies + 1, order, sorted_levels, schedule.levels)
    return schedule
