from libc.stdint cimport uintptr_t


cdef enum:
    NOWHERE = -2  # the device of what has no memory yet, and of a bare address


cdef class State:
    cdef int device


cdef class Stream:
    cdef uintptr_t address
    cdef object owner


cdef class Handle(State):
    cdef Stream stream  # None means CuPy's current one
    cdef bint device_pointers

    cdef uintptr_t stream_address(self) noexcept


cdef class Opaque:
    cdef State state
    cdef bint destroyed
    cdef object __weakref__
