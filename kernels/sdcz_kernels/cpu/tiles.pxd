# Tags that fix at compile time how many dense columns a loop takes at once, so that their sums stay in registers.

from libc.stdint cimport int64_t

from sdcz_kernels.views cimport Dense


cdef struct Single:  # one column
    char tag


cdef struct Spread:  # a few columns at any distance
    char tag


cdef struct Adjacent:  # as many neighbours in a row-major matrix as half the vector registers hold
    char tag


ctypedef fused tile_t:
    Single
    Spread
    Adjacent


cdef enum:
    SPREAD = 4
    WIDEST = 16


cdef inline int tile_width(tile_t* _, size_t element) noexcept nogil:
    if tile_t is Single:
        return 1
    elif tile_t is Spread:
        return SPREAD
    else:
        return min(<size_t>WIDEST, 128 // element)


cdef inline int64_t tile_stride(tile_t* _, const Dense* matrix) noexcept nogil:
    if tile_t is Spread:
        return matrix.col_stride
    else:
        return 1
