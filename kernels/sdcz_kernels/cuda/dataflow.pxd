from libc.stdint cimport int64_t

from sdcz_kernels.queues cimport Block, Queue


cdef struct Triangle:
    int* ptr
    int* ind
    void* split
    int* source
    int rows
    bint lower


cdef struct Depth:
    int deepest
    int dependencies  # less one
    int longest


cdef class Cells:
    cdef Block block
    cdef void* ticket
    cdef void* data

    cdef int blank(self, Queue q, int* pivot) except -1


cdef int64_t resident_blocks(Queue q, int64_t blocks, int64_t levels, int lookahead, int threads) except -1
