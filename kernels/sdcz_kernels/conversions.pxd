from libc.stdint cimport int64_t

from sdcz_kernels.queues cimport Queue
from sdcz_kernels.views cimport Csr, Dense, Precision


cdef enum:
    NO_COUNT = -1  # in place of a total that does not fit in an int, or that a device could not make sense of


# An array whose elements move along with the entries that are sorted. `data` may be NULL.
cdef struct Payload:
    void* data
    int size  # of an element: 4, 8 or 16 bytes


cdef class Conversions:
    cdef int offsets(self, Queue q, const int* counts, int64_t length, int base, int* ptr, int* total) except -1
    cdef int identity(self, Queue q, int* order, int length) except -1
    cdef int expand_rows(self, Queue q, Csr a, int* row_of) except -1
    cdef int compress_rows(self, Queue q, const int* row_of, Csr a) except -1
    cdef int transpose(self, Queue q, Precision p, Csr a, Csr t, int* order) except -1
    cdef int to_dense(self, Queue q, Precision p, Csr a, Dense d) except -1
    cdef int sort_rows(self, Queue q, Csr a, Payload payload, int* order) except -1
    cdef int sort_pairs(self, Queue q, int* major, int* minor, int length, int largest, int* payload) except -1
    cdef int unsort(self, Queue q, const int* order, int length, Payload payload, void* spare) except -1


cdef inline Conversions conversions(Queue q):
    return <Conversions>q.primitives("conversions")


# A matrix that may have no more than a.nnz entries, for work that the host must size.
cdef inline Csr bounded(Csr a) noexcept nogil:
    a.capacity = min(a.capacity, <int64_t>a.nnz)
    return a
