"""Sums and products of sparse matrices, and colouring."""

from libc.stdint cimport int64_t

from sdcz._routines.counts cimport (
    awaited, deliver, position, require_fresh, spare_pointers, too_many, validate, validate_room,
)
from sdcz._routines.formats cimport transposed_copy
from sdcz_kernels.algebra cimport SparseProduct, SparseSum, algebra
from sdcz_kernels.checks cimport checks
from sdcz_kernels.conversions cimport bounded
from sdcz_kernels.queues cimport HOST, Queue
from sdcz_kernels.views cimport ADJOINT, COMPLEX64, PLAIN, REAL32, REAL64, Precision, constant

from sdcz._core.errors import Refusal

cdef Csr NOTHING = Csr(NULL, NULL, NULL, 0, 0, 0, 0, 0)
cdef Scalar ONE = constant(1, 0)


cdef class Terms(State):
    """Which terms csrgemm2's size query left out, since its counting step is not given the factors."""


cdef bint absent(Call call, str factor) except -1:
    cdef int at = position(call, factor)
    return not call.arguments[at].literal and call.arguments[at].data == NULL


cdef Csr term(bint left_out, int rows, int cols, int nnz, Array values, Array ptr, Array ind, int base) noexcept:
    if left_out or ptr.data == NULL:
        return NOTHING
    return Csr(values.data, <int*>ptr.data, <int*>ind.data, min(values.length, ind.length), rows, cols, nnz, base)


cdef int count_sum(Call call, Csr a, Csr b, Csr c, Output total) except -1:
    cdef Queue q = call.queue()
    cdef int* cell = <int*>call.scratch(sizeof(int))
    a, b = bounded(a), bounded(b)
    validate(call, a, True)
    validate(call, b, True)
    algebra(q).count_sum(q, SparseSum(ONE, ONE, a, b, c), cell)
    if deliver(call, total, cell, a.capacity + b.capacity):
        return 0
    checks(q).csr(q, a, True)
    checks(q).csr(q, b, True)
    raise too_many(total)


cdef int add(Call call, Scalar alpha, Csr a, Scalar beta, Csr b, Csr c) except -1:
    validate(call, bounded(a), True)
    validate(call, bounded(b), True)
    validate_room(call, c)
    cdef Queue q = call.queue()
    cdef SparseSum recount = SparseSum(ONE, ONE, bounded(a), bounded(b), c)
    if call.check and c.rows:
        recount.c.ptr = spare_pointers(call, c)
        algebra(q).count_sum(q, recount, <int*>recount.c.ptr + c.rows + 1)
        require_fresh(call, c.ptr, recount.c.ptr, <int64_t>c.rows + 1, "patterns of the terms")
    return algebra(q).add(q, call.precision, SparseSum(alpha, beta, a, b, c))


cdef Csr applied(Call call, int operation, Csr a, bint checked) except *:
    """op(a), but for the conjugation. A device would transpose a wrong pattern into a sound one, unless `checked`."""
    if operation == PLAIN:
        return a
    if call.check or (checked and call.queue().device != HOST):
        checks(call.queue()).csr(call.queue(), bounded(a), call.check)
    return transposed_copy(call, a)


cdef int count_product(Call call, int operation_a, Csr a, int operation_b, Csr b, Csr c, Output total) except -1:
    cdef bint checked = awaited(call, total)
    a, b = applied(call, operation_a, a, checked), applied(call, operation_b, b, checked)
    return count_terms(call, a, b, NOTHING, c, total)


cdef int multiply(Call call, int operation_a, Csr a, int operation_b, Csr b, Csr c) except -1:
    a, b = applied(call, operation_a, a, False), applied(call, operation_b, b, False)
    return compute(call, SparseProduct(ONE, ONE, a, b, NOTHING, c, operation_a == ADJOINT, operation_b == ADJOINT))


cdef int choose_terms(Call call, Terms info, Output size, int answer) except -1:
    info.without_product, info.without_addend = absent(call, "alpha"), absent(call, "beta")
    return call.put(size, answer)


cdef int check_terms(Queue q, const SparseProduct* job, bint ordered) except -1:
    checks(q).csr(q, job.a, ordered)
    checks(q).csr(q, job.b, ordered)
    checks(q).csr(q, job.d, ordered)
    return 0


cdef int count_terms(Call call, Csr a, Csr b, Csr d, Csr c, Output total) except -1:
    cdef Queue q = call.queue()
    cdef int* cell = <int*>call.scratch(sizeof(int))
    cdef SparseProduct job = SparseProduct(ONE, ONE, a, b, d, c, False, False)
    if call.check:
        check_terms(q, &job, True)
    algebra(q).count_product(q, job, cell)
    if deliver(call, total, cell, min(<int64_t>c.rows * c.cols, <int64_t>a.nnz * b.nnz + d.nnz)):
        return 0
    check_terms(q, &job, False)
    raise too_many(total)


cdef int compute(Call call, SparseProduct job) except -1:
    cdef Queue q = call.queue()
    cdef SparseProduct recount = job
    if call.check:
        check_terms(q, &job, True)
    validate_room(call, job.c)
    if call.check and job.c.rows:
        recount.c.ptr = spare_pointers(call, job.c)
        algebra(q).count_product(q, recount, <int*>recount.c.ptr + job.c.rows + 1)
        require_fresh(call, job.c.ptr, recount.c.ptr, <int64_t>job.c.rows + 1, "patterns of the terms")
    return algebra(q).multiply(q, call.precision, job)


cdef int combine(Call call, Scalar alpha, Csr a, Csr b, Scalar beta, Csr d, Csr c) except -1:
    if absent(call, "alpha") and absent(call, "beta"):
        raise Refusal(position(call, "alpha"), "and beta must not both be NULL")
    return compute(call, SparseProduct(alpha, beta, a, b, d, c, False, False))


cdef int color(Call call, Csr a, Scalar fraction, Output total, Array colors, Array members) except -1:
    if fraction.address == NULL and not 0 <= fraction.re <= 1:
        raise Refusal(position(call, "fractionToColor"), f"must be from 0 to 1, got {fraction.re}")
    cdef Queue q = call.queue()
    cdef Precision real = REAL32 if call.precision == REAL32 or call.precision == COMPLEX64 else REAL64
    cdef Csr t = applied(call, ADJOINT, a, awaited(call, total))
    cdef int* cell = <int*>call.destination(total)
    algebra(q).color(q, real, bounded(a), t, fraction, <int*>colors.data, cell)
    if members.data != NULL:
        algebra(q).group(q, <int*>colors.data, a.rows, a.base, <int*>members.data)
    return call.deliver(total, cell)
