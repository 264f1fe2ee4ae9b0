from libc.stdint cimport int64_t, uintptr_t


cdef enum:
    HOST = -1  # the `device` of the CPU's queue


cdef class Block:
    cdef char* data
    cdef readonly size_t size


cdef class Queue:
    cdef readonly int device
    cdef readonly uintptr_t stream

    cdef Block allocate(self, size_t size)
    cdef Block scratch(self, size_t size)
    cdef int fill(self, void* target, unsigned char byte, size_t size) except -1
    cdef int copy(self, void* target, const void* source, size_t size) except -1
    cdef int upload(self, void* target, const void* host, size_t size) except -1
    cdef int download(self, void* host, const void* source, size_t size) except -1
    cdef int synchronize(self) except -1
    cdef int wait_for(self, uintptr_t producer) except -1
    cdef int reclaim(self) except -1
    cdef object array(self, void* data, object dtype, int64_t length, object owner)
    cdef object primitives(self, str family)


cdef class Devices:
    cpdef int current_device(self) except -1
    cpdef uintptr_t current_stream(self, int device) except? 1
    cpdef int device_of(self, uintptr_t address) except -2
    cdef Queue queue(self, int device, uintptr_t stream)


cdef Queue host_queue()
cpdef Devices cuda_devices()
