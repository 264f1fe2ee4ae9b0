"""The analyses for the host's two ways to refactor."""

from typing import NamedTuple

import numpy as np

from sdcz_kernels import symbolic
from sdcz_kernels.lu_pattern import Ints, LuPattern, as_ints, owners

PANEL = 4  # rows
LISTED_MULTIPLICATIONS = 6  # for each entry; with more, the rows are long enough and the list leaves the cache


class Listing(NamedTuple):
    """The operations of a factorization, as positions in M. Those of one level and kind can run in any order."""

    levels: Ints  # where each level starts in each of the other three
    pivots: Ints  # rows
    quotients: Ints  # an entry of L and its pivot
    products: Ints  # an entry, and the two whose product it loses


class Panels(NamedTuple):
    """For each panel, the earlier rows that any of its own is eliminated with."""

    ptr: Ints
    ind: Ints
    nested: Ints  # see `_nested_rows`


def listing(pattern: LuPattern) -> Listing:
    level = pattern.clusters(1)[0]
    count = int(level.max(initial=-1)) + 1
    first, pairs = symbolic.products(pattern.ptr, pattern.ind, pattern.diagonal)
    lower = as_ints(np.flatnonzero(pattern.ind < owners(pattern.ptr)))
    pivot_starts, pivots = symbolic.group(level, count)
    columns = pattern.ind.take(lower)
    quotient_starts, order = symbolic.group(level.take(columns), count)
    quotients = np.column_stack([lower, pattern.diagonal.take(columns)]).take(order, axis=0)
    # By pivot within a level, so that neighbours seldom wait for the same sum.
    pivot_of = pattern.ind.take(pairs[:, 0])
    by_pivot = symbolic.group(pivot_of, pattern.rows)[1]
    product_starts, order = symbolic.group(level.take(pivot_of.take(by_pivot)), count)
    products = np.column_stack([owners(first), pairs]).take(by_pivot.take(order), axis=0)
    return Listing(np.column_stack([pivot_starts, quotient_starts, product_starts]), pivots, quotients, products)


def _nested_rows(pattern: LuPattern) -> Ints:
    """For each row of U, how many rows from it on each have the columns of the one before, less its first."""
    rows, lengths = owners(pattern.ptr), pattern.ptr[1:] - pattern.diagonal
    continues = np.append(lengths[:-1] == lengths[1:] + 1, False)
    compared = np.flatnonzero((pattern.ind > rows) & continues.take(rows))
    row = rows[compared].astype(np.intp)
    twins = compared + np.diff(pattern.diagonal).astype(np.intp)[row] - 1
    continues[row[pattern.ind[compared] != pattern.ind[twins]]] = False
    ends, every = np.flatnonzero(~continues), np.arange(pattern.rows)
    return as_ints(ends[np.searchsorted(ends, every)] - every + 1)


def panels(pattern: LuPattern) -> Panels:
    n, panel = pattern.rows, owners(pattern.ptr) // PANEL
    keys = (panel.astype(np.int64) * n + pattern.ind.astype(np.int64))[pattern.ind < PANEL * panel]
    keys.sort(kind="stable")  # which merges the sorted rows
    panel, ind = np.divmod(keys[np.diff(keys, prepend=-1) != 0], n)
    return Panels(as_ints(np.searchsorted(panel, np.arange(n // PANEL + 2))), as_ints(ind), _nested_rows(pattern))
