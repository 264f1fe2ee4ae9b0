"""Cuts LU factors into the sparse tiles of src/rf/tiles.cuh."""

from typing import NamedTuple

import numpy as np

from sdcz_kernels import symbolic
from sdcz_kernels.lu_pattern import Ints, LuPattern, as_ints, inverse, owners

SIDE, WORDS = 16, 8  # as in tiles.cuh


class Tiling(NamedTuple):
    """The arrays of `Tiling` in tiles.cuh, in its order."""

    tiles: Ints
    ptr: Ints
    ind: Ints
    diagonal: Ints
    tasks: Ints
    pairs: Ints
    source: Ints
    target: Ints
    rows: Ints
    p: Ints
    q: Ints


def _blocks(pattern: LuPattern) -> tuple[Ints, Ints]:
    """Renumber the pivots in blocks of SIDE slots. Returns each pivot's slot and each block's level, which rises."""
    level, last = pattern.clusters(SIDE)
    heads = np.flatnonzero(last == np.arange(pattern.rows))
    heads = heads[np.argsort(level[heads], kind="stable")]
    bin_of = np.empty(pattern.rows, np.int32)
    bin_of[heads] = symbolic.pack_bins(as_ints(np.bincount(last)[heads]), level[heads], SIDE)
    block = bin_of[last]
    starts, order = symbolic.group(block, int(block.max(initial=-1)) + 1)
    return as_ints(block * SIDE + inverse(order) - starts[block]), level[order[starts[:-1]]]


def _run_starts(*keys: Ints) -> Ints:
    """Where any of the keys differs from the one before."""
    return as_ints(np.flatnonzero(np.any([np.diff(key, prepend=np.int32(-1)) != 0 for key in keys], axis=0)))


def _words(starts: Ints, place: Ints) -> Ints:
    """Each tile's masks and first cells, from its cells' places, which rise."""
    word = owners(np.append(starts, np.int32(len(place)))) * np.int64(WORDS) + place // 32
    runs = np.flatnonzero(np.diff(word, prepend=-1))
    words = np.zeros((len(starts) * WORDS, 2), np.int32)
    words[word[runs]] = np.column_stack([np.bitwise_or.reduceat(1 << place % 32, runs), runs])
    return words


def tile(pattern: LuPattern) -> Tiling:
    slot, level = _blocks(pattern)
    count = len(level)
    block_row, row = np.divmod(slot[owners(pattern.ptr)], SIDE)
    block_col, col = np.divmod(slot[pattern.ind], SIDE)
    upper = block_col > block_row
    outer, inner = np.where(upper, col, row), np.where(upper, row, col)
    place = (outer // 8 * 4 + inner // 8 * 2 + inner % 2) * 32 + outer % 8 * 4 + inner % 8 // 2

    target = symbolic.group(place, 32 * WORDS)[1]
    for key in (block_col, block_row):
        target = target[symbolic.group(key[target], count)[1]]
    starts = _run_starts(block_row[target], block_col[target])
    tile_row, ind = block_row[target[starts]], block_col[target[starts]]
    ptr = as_ints(np.searchsorted(tile_row, np.arange(count + 1)))
    diagonal = as_ints(np.flatnonzero(tile_row == ind))
    steps = np.bitwise_or.reduceat(1 << inner[target], starts)
    first, pairs = symbolic.products(ptr, ind, diagonal, steps)

    pivots = np.minimum(tile_row, ind)
    fields = (np.arange(len(ind)), diagonal[pivots], first[:-1], first[1:], pivots, steps)
    tasks = np.column_stack(fields)[np.lexsort((pivots, tile_row != ind, level[pivots]))]
    rows, p, q = by_slot = np.full((3, count * SIDE), -1, np.int32)
    by_slot[:, slot] = np.arange(pattern.rows), pattern.p, pattern.q
    words = _words(starts, place[target])
    return Tiling(words, ptr, ind, diagonal, as_ints(tasks), pairs, pattern.source[target], target, rows, p, q)
