from libc.stdint cimport int64_t

from sdcz_kernels.cuda.dataflow cimport Triangle
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.triangular cimport Boost, Factorization
from sdcz_kernels.views cimport Precision


cdef class Factorizer:
    cdef Block seats
    cdef Triangle triangle
    cdef int64_t seat_count
    cdef int nnz, levels, lanes

    cdef int seat(
        self, Queue q, Triangle triangle, int nnz, int dependencies, const int* order, const int* level_of, int levels
    ) except -1
    cdef int factor(self, Queue q, Precision p, Factorization kind, void* values, Boost boost, int* pivot) except -1
