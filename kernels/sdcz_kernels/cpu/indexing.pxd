# Tests cheap enough for an inner loop. A loop that fails one only says so; `checks` then finds and words the fault.

from libc.stdint cimport int64_t

from sdcz_kernels.views cimport Csr

cdef extern from *:
    bint unlikely(bint condition) noexcept nogil  # Cython's own macro; keeps a failed test off the loop's path
    void prefetch "__builtin_prefetch"(const void* address) noexcept nogil


cdef inline size_t from_base(int index, int base) noexcept nogil:
    """A 0-based index. One below the base wraps to 2^31 - 1 or more, so one comparison checks both ends."""
    return <unsigned int>index - <unsigned int>base


cdef inline int64_t stored_entries(const Csr* a) noexcept nogil:
    """The number of entries that the outer row pointers promise, or -1 if those two are wrong."""
    if a.rows == 0:
        return 0
    cdef int64_t count = <int64_t>a.ptr[a.rows] - a.base
    return count if a.ptr[0] == a.base and 0 <= count <= a.capacity else -1
