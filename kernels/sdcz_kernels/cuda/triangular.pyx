# distutils: language = c++
"""The private copy of a pattern, whose rows are always sorted. Launchers of src/pattern.cu."""

from libc.stdint cimport uintptr_t

from sdcz_kernels.cuda.checks cimport Inspection
from sdcz_kernels.cuda.runtime cimport Kernel, cover, pack
from sdcz_kernels.cuda.schedule cimport analyse
from sdcz_kernels.cuda.sorting cimport key_offsets, sort_positions
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.triangular cimport Schedule, Triangular
from sdcz_kernels.views cimport Csr

from sdcz_kernels import faults

cdef Kernel EXPAND_ROWS = Kernel("pattern.cu", "expand_rows")
cdef Kernel FOLLOW_ORDER = Kernel("pattern.cu", "follow_order")


cdef class CudaPattern(Pattern):
    cdef Block block
    cdef Triangle view

    def __init__(self, Queue q, int rows, int nnz, bint reordered) -> None:
        self.rows, self.nnz = rows, nnz
        self.block = q.allocate(sizeof(int) * (3 * <size_t>rows + 1 + <size_t>nnz * (1 + reordered)))
        cdef int* ptr = <int*>self.block.data + 2 * <size_t>rows
        cdef int* ind = ptr + rows + 1
        self.view = Triangle(ptr, ind, self.block.data, NULL, rows, True)
        if reordered:
            self.view.source = ind + nnz

    cdef int find_diagonal(self, Inspection inspection) except -1:
        return inspection.diagonal(self.view.ptr, self.view.ind, self.rows, self.view.split)

    cdef Pattern transposed(self, Queue q):
        cdef CudaPattern other = CudaPattern(q, self.rows, self.nnz, True)
        cdef int nnz = self.nnz
        cdef Block row_of = q.scratch(sizeof(int) * nnz)
        other.missing_diagonal, other.disordered_row = self.missing_diagonal, self.disordered_row
        sort_positions(q, self.view.ind, nnz, self.rows - 1, other.view.ind, other.view.source)
        key_offsets(q, other.view.ind, nnz, self.rows, other.view.ptr)
        EXPAND_ROWS.run(q, cover(self.rows), pack(self.view.ptr, self.rows, row_of.data))
        FOLLOW_ORDER.run(q, cover(nnz), pack(other.view.source, nnz, row_of.data, self.view.source, other.view.ind))
        other.find_diagonal(Inspection(q))
        return other

    cdef Schedule schedule(self, Queue q, bint lower):
        cdef Triangle triangle = self.view
        triangle.lower = lower
        return analyse(q, triangle, self.nnz, self.block)


cdef Triangle triangle_of(Pattern pattern, bint lower) noexcept:
    """A view that lasts as long as `pattern`."""
    cdef Triangle triangle = (<CudaPattern>pattern).view
    triangle.lower = lower
    return triangle


cdef class CudaTriangular(Triangular):
    cdef Pattern pattern(self, Queue q, Csr a):
        cdef Inspection inspection = Inspection(q)
        cdef CudaPattern pattern = CudaPattern(q, a.rows, inspection.pointers(&a), False)
        inspection.entries(&a, pattern.view.ptr, pattern.view.ind)
        pattern.find_diagonal(inspection)
        inspection.collect()
        inspection.refuse_entries(&a, False)
        pattern.disordered_row = inspection.found.disordered >> 32
        if pattern.disordered_row >= 0:
            pattern = <CudaPattern>pattern.transposed(q).transposed(q)  # which sorts the rows
            inspection.reset()
            pattern.find_diagonal(inspection)
            inspection.collect()
        cdef int row = inspection.found.repeated_diagonal
        if row >= 0:
            raise faults.bad_order(<uintptr_t>a.ind, row, row + a.base, row + a.base, a.base)
        pattern.missing_diagonal = inspection.found.missing_diagonal
        return pattern


PRIMITIVES = CudaTriangular()
