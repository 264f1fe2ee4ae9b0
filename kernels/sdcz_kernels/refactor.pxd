from libc.stdint cimport int64_t

from sdcz_kernels.batches cimport Matrices
from sdcz_kernels.queues cimport Block, Queue


# The arrays of an LuPattern.
cdef struct Factored:
    const int* ptr
    const int* ind
    const int* diagonal
    const int* source
    int rows


# A pivot whose modulus is at most `zero` is flagged, and replaced by `boost` if that is positive.
cdef struct Threshold:
    double zero
    double boost


cdef struct Indices:
    const int* arrays[4]
    int64_t lengths[4]


# Arrays of which `given` must equal `kept`. `cell` is an int64 in the queue's memory that holds -1 between comparisons.
cdef struct Comparison:
    Indices given
    Indices kept
    void* cell


cdef class Factors:
    cdef readonly object pattern
    cdef readonly int members
    cdef int rows, entries, given
    cdef Block values

    cdef int reset(self, Queue q, Matrices values, const int* order) except -1
    cdef int64_t reset_if_same(self, Queue q, Comparison arrays, Matrices values, const int* order) except -2
    cdef int analyse(self, Queue q) except -1
    cdef int refactor(self, Queue q, Threshold threshold) except -1
    cdef int flagged_pivots(self, Queue q, int* host) except -1
    cdef int solve(self, Queue q, Matrices sides) except -1
    cdef int growth(self, Queue q, double* host) except -1


cdef class Refactor:
    cdef Factors factors(self, Queue q, object pattern, int members)
    cdef int64_t first_difference(self, Queue q, Comparison arrays) except -2


cdef inline Refactor refactor(Queue q):
    return <Refactor>q.primitives("refactor")
