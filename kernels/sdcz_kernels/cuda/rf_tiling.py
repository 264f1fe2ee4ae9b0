"""Cuts LU factors into the sparse tiles of src/rf/tiles.cuh."""

from typing import NamedTuple

import numpy as np

from sdcz_kernels import symbolic
from sdcz_kernels.cuda.tuning import TUNING
from sdcz_kernels.lu_pattern import Ints, LuPattern, as_ints, inverse, owners

# As in tiles.cuh.
SIDE, WORDS = 16, 8
HELPER, DIAGONAL, BESIDE = range(3)


class Tiling(NamedTuple):
    """The arrays of `Tiling` in tiles.cuh, in its order."""

    tiles: Ints
    ptr: Ints
    ind: Ints
    diagonal: Ints
    tasks: Ints
    pairs: Ints
    source: Ints
    cell_of: Ints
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


def _parts(first: Ints, slack: Ints) -> Ints:
    """Among how many warps to share each tile's products. A pair's `slack` is in levels between it and its tile.

    One warp is enough if the pairs arrive a few to a level, since it takes each as it comes.
    """
    tiles = owners(first)
    backlog = np.zeros(len(first) - 1, np.int64)
    np.maximum.at(backlog, tiles, first[tiles + 1] - np.arange(len(tiles)) - slack * TUNING.rf_pairs_per_level)
    return as_ints((-(-backlog // TUNING.rf_pairs_per_part)).clip(1, TUNING.rf_most_parts))


def _tasks(tiles: Ints, first: Ints, parts: Ints, sizes: Ints, level: Ints) -> tuple[Ints, int]:
    """The rows of `Task`, and how many cells they need. `tiles` has the columns diagonal, block, steps and of_upper."""
    ends = sizes.sum(dtype=np.int64) + np.cumsum((parts - 1) * sizes, dtype=np.int64)
    if (cells := int(ends.max(initial=0))) > np.iinfo(np.int32).max:
        raise MemoryError("the analysis of these factors needs more than 2^31 - 1 cells")
    shifts = ends - (parts - 1) * sizes - (np.cumsum(sizes) - sizes)
    starts = as_ints(np.append(0, np.cumsum(parts)))
    of = owners(starts)
    part, counts, helpers = np.arange(len(of)) - starts[of], np.diff(first)[of], parts[of] - 1
    diagonal, block, steps, of_upper = tiles[of].T
    helps = part < helpers
    kind = np.where(helps, HELPER, np.where(of == diagonal, DIAGONAL, BESIDE))
    pairs = (first[of] + counts * end // parts[of] for end in (part, part + 1))
    sums = helpers * ~helps, shifts[of] + part * helps * sizes[of], sizes[of]
    rows = np.column_stack([of, diagonal, *pairs, block, steps, kind, of_upper, *sums, np.zeros_like(of)])
    return as_ints(rows[np.lexsort((block, kind, level[block]))]), cells


def tile(pattern: LuPattern) -> tuple[Tiling, int]:
    """The tiling, and the number of its cells."""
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
    parts = _parts(first, level[pivots[owners(first)]] - level[ind[pairs[:, 0]]] - 1)
    facts = np.column_stack([diagonal[pivots], pivots, steps, ind > tile_row])
    tasks, cells = _tasks(facts, first, parts, np.diff(starts, append=len(target)), level)
    rows, p, q = by_slot = np.full((3, count * SIDE), -1, np.int32)
    by_slot[:, slot] = np.arange(pattern.rows), pattern.p, pattern.q
    words = _words(starts, place[target])
    return Tiling(words, ptr, ind, diagonal, tasks, pairs, pattern.source[target], inverse(target), rows, p, q), cells
