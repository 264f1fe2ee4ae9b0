from sdcz_kernels.queues cimport Queue
from sdcz_kernels.views cimport Precision


# `count` band systems of one order. Row i of system j is at i * row_stride + j * band_stride in each diagonal, and at
# i * row_stride + j * x_stride in x. Several right-hand sides of one matrix are systems with a band_stride of 0.
cdef struct Bands:
    void* diagonals[5]  # 2 reach + 1 of them, the lowest first; where one leaves the matrix it is not read
    void* x
    int rows
    int count
    int row_stride
    int band_stride
    int x_stride
    int reach  # 1 or 2 diagonals on each side of the main one
    bint pivoting  # must be set if reach is 2
    bint interleaved  # adjacent systems are adjacent in memory


cdef class Banded:
    cdef int solve(self, Queue q, Precision p, const Bands* systems) except -1


# Of U, above its main one.
cdef inline int upper_diagonals(const Bands* systems) noexcept:
    return systems.reach * (2 if systems.pivoting else 1)


cdef inline Banded banded(Queue q):
    return <Banded>q.primitives("banded")
