# What sdcz needs to know about an array, whichever protocol told it.

from libc.stdint cimport UINTPTR_MAX, int64_t, uintptr_t

from sdcz._core.elements cimport Element


cdef struct Layout:
    void* data
    Element element
    int device
    uintptr_t producer  # the stream to wait for: 0 for none, or cupy_stream()
    bint writable
    bint contiguous  # in C or Fortran order
    int64_t size
    int ndim
    int64_t shape[3]  # of the first axes
    int64_t strides[3]  # in bytes


# Stands for CuPy's current stream, which is looked up only if the work goes on another.
cdef inline uintptr_t cupy_stream() noexcept:
    return UINTPTR_MAX


cdef object describe(object array, Layout* layout)
cdef Layout first_member(const Layout* batch) except *
cdef int64_t bytes_before(object array, const void* address) except -1
