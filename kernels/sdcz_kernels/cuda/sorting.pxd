from libc.stdint cimport int64_t

from sdcz_kernels.queues cimport Queue


cdef int scan(Queue q, int* data, int64_t count) except -1
cdef int sort_positions(Queue q, const int* keys, int count, int largest, int* sorted_keys, int* order) except -1
cdef int key_offsets(Queue q, const int* sorted_keys, int count, int limit, int* offsets) except -1
