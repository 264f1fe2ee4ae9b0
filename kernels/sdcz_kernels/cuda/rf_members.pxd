from libc.stdint cimport int64_t

from sdcz_kernels.batches cimport Matrices
from sdcz_kernels.cuda.runtime cimport Shape
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.refactor cimport Comparison, Factors


cdef enum:
    LINE = 256  # bytes that keep a ticket apart from the cells that are polled


cdef struct Packed:
    char* data
    int64_t length
    int lanes


# With NULL pointers it always passes.
cdef struct Guard:
    const void* difference
    int64_t* mailbox


cdef class DeviceFactors(Factors):
    cdef Block inputs, plan, places, structure
    cdef Block state  # the flagged pivots, the ticket and the cells, which one fill makes blank
    cdef char* ticket
    cdef char* cells
    cdef Packed matrix, result
    cdef int64_t width  # the members, rounded up to whole groups of lanes
    cdef const int* arrays[4]  # of `structure`
    cdef const int* cell_of  # each entry of M; NULL if the cells are in its order

    cdef int make_state(self, Queue q) except -1
    cdef int take(self, Queue q, Guard guard, Matrices values, const int* order) except -1


cdef Block upload_arrays(Queue q, object arrays, const int** addresses)
cdef Shape persistent(Queue q, int64_t tickets, int warps, int blocks) except *
cdef int64_t find_difference(Queue q, Comparison arrays) except -2
