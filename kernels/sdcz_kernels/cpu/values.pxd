# The four precisions as one fused type, and the scalar arithmetic that differs between them.

from libc.math cimport fabs, hypot

from sdcz_kernels.views cimport Scalar

ctypedef float complex complex64
ctypedef double complex complex128

ctypedef fused real_t:
    float
    double

ctypedef fused complex_t:
    complex64
    complex128

ctypedef fused value_t:
    float
    double
    complex64
    complex128


cdef inline void load(Scalar scalar, value_t* value) noexcept nogil:
    if scalar.address != NULL:
        value[0] = (<const value_t*>scalar.address)[0]
    elif value_t in real_t:
        value[0] = <value_t>scalar.re
    else:
        value.real = scalar.re
        value.imag = scalar.im


cdef inline value_t conjugate_if(bint wanted, value_t value) noexcept nogil:
    if value_t in complex_t:
        if wanted:
            value.imag = -value.imag
    return value


cdef inline double real_part(value_t value) noexcept nogil:
    if value_t in real_t:
        return value
    else:
        return value.real


cdef inline double modulus(value_t value) noexcept nogil:
    if value_t in real_t:
        return fabs(value)
    else:
        return hypot(value.real, value.imag)


cdef inline void update(value_t* target, value_t term, value_t beta) noexcept nogil:
    """*target = term + beta *target. With beta 0 the target is not read, so it may hold NaN."""
    if beta == 0:
        target[0] = term
    else:
        target[0] = term + beta * target[0]
