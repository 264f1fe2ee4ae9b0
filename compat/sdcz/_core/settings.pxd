from sdcz_kernels.queues cimport Queue


cdef struct Options:
    bint raises
    bint check
    bint deterministic
    bint log


cdef class Thread:
    cdef Options options
    cdef str message


cdef Thread this_thread()
cdef bint backend_is_chosen() noexcept
cdef int require_chosen_backend() except -1
cdef int default_device() except -2
cdef Queue current_queue(int device)
