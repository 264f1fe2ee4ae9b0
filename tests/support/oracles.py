"""What each result must satisfy, worked out by SciPy in a wider precision, for any order of summation."""

import numpy as np
from scipy import sparse

from tests.support.library import GENERAL, HERMITIAN, LOWER, TRIANGULAR, UNIT, N, T
from tests.support.numbers import assert_within, widen


def apply(op, a):
    return a if op == N else a.T if op == T else a.conj().T


def triangle(a, fill, diag=None):
    """The triangle that a solve uses."""
    strict = sparse.tril(a, -1) if fill == LOWER else sparse.triu(a, 1)
    diagonal = np.ones(a.shape[0], a.dtype) if diag == UNIT else a.diagonal()
    return sparse.csr_array(strict + sparse.diags_array(diagonal))


def meaning(a, kind, fill):
    """The matrix that the stored entries stand for in a product."""
    if kind == GENERAL:
        return a
    if kind == TRIANGULAR:
        return triangle(a, fill)
    strict = sparse.tril(a, -1) if fill == LOWER else sparse.triu(a, 1)
    return triangle(a, fill) + (strict.conj().T if kind == HERMITIAN else strict.T)


def _terms(a, like):
    counts = np.diff(sparse.csr_array(a).indptr)
    return counts.reshape((-1,) + (1,) * (like.ndim - 1))


def assert_product(precision, got, alpha, a, x, beta=0, y=0):
    """got = alpha a x + beta y, for a sparse `a` and vectors or matrices."""
    a, x, y = widen(a), widen(x), widen(np.asarray(y if beta else 0))
    size = abs(alpha) * (abs(a) @ abs(x)) + abs(beta * y)
    assert_within(got, alpha * (a @ x) + beta * y, precision.rounding(_terms(a, x)) * size)


def assert_solution(precision, x, a, alpha, b):
    """a x = alpha b, with the componentwise backward error of substitution."""
    a, x, b = widen(a), widen(x), alpha * widen(b)
    assert np.isfinite(x).all()
    assert_within(a @ x, b, precision.rounding(_terms(a, x)) * (abs(a) @ abs(x) + abs(b)))


def assert_factors(precision, left, right, a):
    """left right = a at every stored entry of `a`, which is what defines a factorization with no fill-in."""
    a, left, right = sparse.coo_array(a), sparse.csr_array(widen(left)), sparse.csr_array(widen(right).T)
    assert np.isfinite(left.data).all()
    assert np.isfinite(right.data).all()
    products = left[a.row].multiply(right[a.col]).tocsr()
    bound = precision.rounding(np.diff(products.indptr)) * abs(products).sum(axis=1)
    assert_within(products.sum(axis=1), a.data, bound)
