"""Cuts LU factors into the sparse tiles of src/rf/tiles.cuh."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdcz_kernels import symbolic
from sdcz_kernels.lu_pattern import Ints, LuPattern, as_ints, inverse, owners

SIDE = 16  # as in tiles.cuh


class Tiling(NamedTuple):
    """The arrays of `Tiling` in tiles.cuh, in its order, and three more."""

    tiles: Ints
    ptr: Ints
    ind: Ints
    diagonal: Ints
    rows: Ints
    p: Ints
    q: Ints
    cell_of: Ints  # of each entry of M
    level: Ints  # of each block
    places: NDArray[np.int64]  # of each cell, by tile, inner index and outer index


def _blocks(pattern: LuPattern) -> tuple[Ints, Ints]:
    """Renumber the pivots in blocks of SIDE slots. Returns each pivot's slot and each block's level, which rises."""
    level, last = pattern.clusters(SIDE)
    heads = np.flatnonzero(last == np.arange(pattern.rows))
    heads = heads[np.argsort(level[heads], kind="stable")]
    bin_of = np.empty(pattern.rows, np.int32)
    sizes = as_ints(np.bincount(last)[heads])
    bin_of[heads] = symbolic.pack_bins(sizes, level[heads], np.full_like(sizes, SIDE))
    block = bin_of[last]
    starts, order = symbolic.group(block, int(block.max(initial=-1)) + 1)
    return as_ints(block * SIDE + inverse(order) - starts[block]), level[order[starts[:-1]]]


def _run_starts(*keys: Ints) -> Ints:
    """Where any of the keys differs from the one before."""
    return as_ints(np.flatnonzero(np.any([np.diff(key, prepend=np.int32(-1)) != 0 for key in keys], axis=0)))


def tile(pattern: LuPattern) -> tuple[Tiling, Ints]:
    """The tiling, and each cell's position in the values of A."""
    slot, level = _blocks(pattern)
    count = len(level)
    block_row, row = np.divmod(slot[owners(pattern.ptr)], SIDE)
    block_col, col = np.divmod(slot[pattern.ind], SIDE)
    place = np.where(block_col > block_row, row * SIDE + col, col * SIDE + row)

    entry = symbolic.group(place, SIDE * SIDE)[1]
    for key in (block_col, block_row):
        entry = entry[symbolic.group(key[entry], count)[1]]
    starts = _run_starts(block_row[entry], block_col[entry])
    tile_row, ind = block_row[entry[starts]], block_col[entry[starts]]
    ptr = as_ints(np.searchsorted(tile_row, np.arange(count + 1)))
    diagonal = as_ints(np.flatnonzero(tile_row == ind))

    places = owners(np.append(starts, np.int32(len(entry)))) * np.int64(SIDE * SIDE) + place[entry]
    firsts = np.flatnonzero(np.diff(places // SIDE, prepend=-1))
    lines = np.zeros((len(starts) * SIDE, 2), np.int32)
    lines[places[firsts] // SIDE] = np.column_stack([np.bitwise_or.reduceat(1 << place[entry] % SIDE, firsts), firsts])
    rows, p, q = by_slot = np.full((3, count * SIDE), -1, np.int32)
    by_slot[:, slot] = np.arange(pattern.rows), pattern.p, pattern.q
    tiles = lines.reshape(-1, SIDE, 2)
    return Tiling(tiles, ptr, ind, diagonal, rows, p, q, inverse(entry), level, places), pattern.source[entry]
