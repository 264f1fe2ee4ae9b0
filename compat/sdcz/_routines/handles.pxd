from sdcz._core.objects cimport Handle, State  # no-cython-lint: the notes name every state by a module of this package


# In the order of cusparseMatrixType_t.
cdef enum MatrixType:
    GENERAL
    SYMMETRIC
    HERMITIAN
    TRIANGULAR


cdef class Descriptor(State):
    cdef int type
    cdef int upper
    cdef int unit
    cdef int base

    cdef void assign(self, Descriptor source) noexcept


cdef class ColorSettings(State):
    cdef int algorithm
