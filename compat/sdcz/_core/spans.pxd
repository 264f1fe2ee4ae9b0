# Whether two arrays share memory.

from libc.stdint cimport int64_t, uintptr_t


# `count` runs of `width` bytes that start `pitch` bytes apart: a vector, or the columns of a matrix.
cdef struct Span:
    uintptr_t start
    uintptr_t width
    uintptr_t pitch
    int64_t count


cdef inline Span contiguous(const void* data, uintptr_t size) noexcept:
    return Span(<uintptr_t>data, size, size, 1)


# Exact, so two blocks of rows of one matrix do not overlap.
cdef inline bint overlap(Span a, Span b) noexcept:
    while a.count and b.count and a.width and b.width:
        if a.start < b.start and b.start - a.start >= a.width:
            a.start, a.count = a.start + a.pitch, a.count - 1
        elif b.start < a.start and a.start - b.start >= b.width:
            b.start, b.count = b.start + b.pitch, b.count - 1
        else:
            return True
    return False
