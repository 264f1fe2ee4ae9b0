"""What callers of cusolverRf need around it: the first factorization, and a sign that it is time for another."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow
from scipy.sparse.linalg import splu

from sdcz._core.errors import Error, Refusal
from sdcz._generated.cusolver_types import cusolverRfHandle_t, cusolverStatus_t
from sdcz._routines import refactor, rf_formats
from sdcz_kernels import symbolic
from sdcz_kernels.lu_pattern import Ints, as_ints, inverse, owners

__all__ = ["Factors", "first_factorization", "pivot_growth"]


class Factors(NamedTuple):
    """`L @ U` equals `A[P][:, Q]`. L and U are CSR arrays with sorted int32 indices, and L stores its unit diagonal."""

    L: sparse.csr_array
    U: sparse.csr_array
    P: Ints
    Q: Ints


def _checked(given: Any) -> sparse.csc_array:
    if not hasattr(given, "tocsc"):
        raise TypeError(f"first_factorization: A must be a SciPy sparse matrix, got {type(given).__name__}")
    if given.dtype.kind == "c":
        raise TypeError(f"first_factorization: A must be real, got {given.dtype}")
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise ValueError(f"first_factorization: A must be square, got the shape {given.shape}")
    a = sparse.csc_array(given, dtype=np.float64, copy=True)
    a.sum_duplicates()
    if not np.isfinite(a.data).all():
        raise ValueError("first_factorization: A must be finite, but holds an infinity or a NaN")
    return sparse.csc_array((a.data, as_ints(a.indices), as_ints(a.indptr)), a.shape)


def _pattern_rank(a: sparse.csc_array) -> int:
    """The most columns that can each have a row, as a flow: `structural_rank` takes minutes on a shuffled grid."""
    n = a.shape[0]
    source, sink, each = 2 * n, 2 * n + 1, np.arange(n)
    tails = as_ints(np.concatenate([np.full(n, source), owners(a.indptr), n + each]))
    heads = as_ints(np.concatenate([each, n + a.indices, np.full(n, sink)]))
    network = sparse.csr_array((np.ones_like(tails), (tails, heads)), (sink + 1, sink + 1))
    return int(maximum_flow(network, source, sink).flow_value)


def _require_full_pattern_rank(a: sparse.csc_array) -> None:
    """SuperLU runs on past a column that has no row left, and hands BLAS illegal sizes."""
    if not a.diagonal().all() and (rank := _pattern_rank(a)) < a.shape[0]:
        rule = f"its pattern allows a rank of at most {rank}, and it has {a.shape[0]} rows"
        raise ValueError(f"first_factorization: A is singular: {rule}")


def _equilibrate(a: sparse.csc_array) -> Ints:
    """Divide each row by a power of 2 and return those. Otherwise a pivot from a row of huge entries swamps others."""
    largest = np.zeros(a.shape[0])
    np.maximum.at(largest, a.indices, abs(a.data))
    exponents = as_ints(np.frexp(largest)[1])
    if len(exponents):  # a few rows far below the rest stay so, since their pivots would give huge multipliers
        exponents = exponents.clip(min=int(np.quantile(exponents, 0.1)) - 8)
    a.data = np.ldexp(a.data, -exponents[a.indices])
    return exponents


def _orderings(a: sparse.csc_array) -> list[Literal["COLAMD", "MMD_AT_PLUS_A"]]:
    """An ordering of A + A^T helps only while most pivots stay on the diagonal, and can be ruinous otherwise."""
    cols, largest = owners(a.indptr), np.zeros(a.shape[0])
    np.maximum.at(largest, cols, abs(a.data))
    leading = np.count_nonzero((a.indices == cols) & (abs(a.data) >= largest[cols] / 10))
    return ["COLAMD", "MMD_AT_PLUS_A"] if leading >= a.shape[0] / 2 else ["COLAMD"]


def _complete(a: sparse.csc_array, lu: Any, exponents: Ints) -> Factors:
    """Undo the scaling, and put back the entries that SuperLU leaves out because they happen to be zero."""
    n, p, q = a.shape[0], inverse(as_ints(lu.perm_r)), inverse(as_ints(lu.perm_c))
    starts, order = symbolic.group(as_ints(lu.perm_r[a.indices]), n)
    ptr, ind = symbolic.fill(starts, as_ints(lu.perm_c[owners(a.indptr)[order]]))
    rows, scale = owners(ptr), exponents[p]
    held, values = rf_formats.keys(rows, ind, n), np.zeros(len(ind))
    for factor in (lu.L.tocsr(), lu.U.tocsr()):  # U's diagonal replaces L's
        at = rf_formats.find(held, rf_formats.keys(owners(factor.indptr), factor.indices, n))
        values[at[at >= 0]] = factor.data[at >= 0]
    values = np.ldexp(values, scale[rows] - np.where(ind < rows, scale[ind], 0))
    parts = rf_formats.split(ptr, ind, values, rf_formats.STORED_L, by_columns=False)
    lower, upper = (sparse.csr_array((part.values, part.ind, part.ptr), a.shape) for part in parts)
    return Factors(lower, upper, p, q)


def first_factorization(A: sparse.sparray | sparse.spmatrix) -> Factors:
    """Factor a square SciPy matrix through SuperLU, with scaled partial pivoting and a fill-reducing order.

    The result is what the Setup routines take in the default format. Its patterns have room for any values of the
    entries that A stores, explicit zeros included. Raises ValueError if A is singular.
    """
    a = _checked(A)
    _require_full_pattern_rank(a)
    exponents = _equilibrate(a)
    try:
        found = [splu(a, order, 1.0, options={"SymmetricMode": order != "COLAMD"}) for order in _orderings(a)]
    except RuntimeError as error:
        raise ValueError(f"first_factorization: A is singular (SuperLU: {error})") from None
    return _complete(a, min(found, key=lambda lu: lu.nnz), exponents)


def pivot_growth(handle: cusolverRfHandle_t) -> float | NDArray[np.float64]:
    """The largest ratio of a row sum of |L| |U| to that of |A|, after a Refactor; for a batch, an array of them.

    A solve's backward error is at most about this many rounding units. Fresh factors give 1 to a few hundred;
    factor afresh when it is 100 times what they gave. It is infinite if a pivot counted as zero or anything overflowed.
    """
    if not isinstance(handle, cusolverRfHandle_t):
        raise TypeError(f"pivot_growth: handle must be a cusolverRfHandle_t, got {type(handle).__name__}")
    try:
        growth, flagged, batched = refactor.growth(handle)
    except Refusal as refusal:
        status = cusolverStatus_t[f"CUSOLVER_STATUS_{refusal.fault.name}"]
        raise Error(f"pivot_growth: handle {refusal.rule}\n[{status.name}]", status) from None
    growth = np.where((flagged >= 0) | np.isnan(growth), np.inf, growth.clip(min=1))
    return growth if batched else float(growth[0])
