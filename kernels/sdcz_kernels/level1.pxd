from sdcz_kernels.queues cimport Queue
from sdcz_kernels.views cimport Array, Dense, Precision, Scalar, SparseVector


cdef class Level1:
    cdef int axpy(self, Queue q, Precision p, Scalar alpha, SparseVector x, Array y) except -1
    cdef int dot(self, Queue q, Precision p, SparseVector x, bint conjugate, Array y, void* result) except -1
    cdef int gather(self, Queue q, Precision p, Array y, SparseVector x, bint clear) except -1
    cdef int scatter(self, Queue q, Precision p, SparseVector x, Array y) except -1
    cdef int rotate(self, Queue q, Precision p, SparseVector x, Array y, Scalar c, Scalar s) except -1
    cdef int gemv(
        self, Queue q, Precision p, Scalar alpha, Dense a, bint conjugate, SparseVector x, Scalar beta, void* y
    ) except -1


cdef inline Level1 level1(Queue q):
    return <Level1>q.primitives("level1")
