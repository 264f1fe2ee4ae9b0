"""LU of one large matrix, delegated to SciPy's LAPACK. A module of its own, since importing that is slow."""

from scipy.linalg cimport cython_lapack as lapack

from sdcz_kernels.dense cimport DenseSolvers
from sdcz_kernels.queues cimport Queue
from sdcz_kernels.views cimport Dense, Operation, Precision

ctypedef void (*Factor)(int*, int*, void*, int*, int*, int*) noexcept nogil
ctypedef void (*Solve)(char*, int*, int*, void*, int*, int*, void*, int*, int*) noexcept nogil

cdef Factor FACTORS[4]
cdef Solve SOLVES[4]
FACTORS[:] = [<Factor>lapack.sgetrf, <Factor>lapack.dgetrf, <Factor>lapack.cgetrf, <Factor>lapack.zgetrf]
SOLVES[:] = [<Solve>lapack.sgetrs, <Solve>lapack.dgetrs, <Solve>lapack.cgetrs, <Solve>lapack.zgetrs]


cdef class Lapack(DenseSolvers):
    cdef int factor_one(self, Queue q, Precision p, Dense a, int* pivots, int* info) except -1:
        cdef int m = a.rows, n = a.cols, ld = a.col_stride
        with nogil:
            FACTORS[<int>p](&m, &n, a.data, &ld, pivots, info)
        return 0

    cdef int solve_one(self, Queue q, Precision p, Operation op, Dense lu, int* pivots, Dense b) except -1:
        cdef int n = lu.rows, sides = b.cols, ld = lu.col_stride, ldb = b.col_stride, info = 0
        cdef char trans = (<const char*>b"NTC")[<int>op]
        with nogil:
            SOLVES[<int>p](&trans, &n, &sides, lu.data, &ld, pivots, b.data, &ldb, &info)
        return 0


PRIMITIVES = Lapack()
