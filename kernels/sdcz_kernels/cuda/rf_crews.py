"""Shares the factorization of tiles among the thread blocks of src/rf/tile_factor.cu."""

from typing import NamedTuple

import numpy as np

from sdcz_kernels import symbolic
from sdcz_kernels.cuda.rf_tiling import SIDE, Tiling
from sdcz_kernels.cuda.tuning import TUNING
from sdcz_kernels.lu_pattern import Ints, as_ints, owners, pointers, ranks

PITCH = SIDE + 2  # of a Square in panel.cuh


class Crews(NamedTuple):
    """The arrays of `Crews` in tile_factor.cu, in its order."""

    crews: Ints
    pairs: Ints
    starts: Ints


def _products(t: Tiling) -> tuple[Ints, Ints, Ints, Ints]:
    """Each product's tile, its operands, and the last block that it waits for; and the tiles with any new operands.

    Products that use few of their lines are joined in one, whose operands are made of those lines.
    """
    used = np.packbits(t.tiles[:, :, 0] != 0, axis=1, bitorder="little").view("<u2").ravel().astype(np.int32)
    first, pairs = symbolic.products(t.ptr, t.ind, t.diagonal, used)
    tile, awaited = owners(first), t.ind[pairs[:, 0]]
    common = (used[pairs[:, 0]] & used[pairs[:, 1]]).astype("<u2")
    lines = np.unpackbits(common.view(np.uint8), bitorder="little").reshape(-1, SIDE)
    sizes = lines.sum(axis=1, dtype=np.int32)
    product = symbolic.pack_bins(sizes, tile, np.full_like(sizes, SIDE))
    counts = np.bincount(product)
    last, joined = np.cumsum(counts) - 1, counts > 1
    sources = np.flatnonzero(joined[product])
    pair, line = np.nonzero(lines[sources])
    new, rank = ranks(as_ints(np.bincount(product[sources[pair]], minlength=len(counts))[joined]))
    operands = np.zeros((joined.sum(), 2, SIDE, 2), np.int32)
    for side in (0, 1):
        operands[new, side, rank] = t.tiles[pairs[sources[pair], side], line]
    pairs = pairs[last]
    pairs[joined] = len(t.tiles) + np.arange(2 * len(operands)).reshape(-1, 2)
    return tile[last], pairs, awaited[last], np.concatenate([t.tiles, operands.reshape(-1, SIDE, 2)])


def _parts(first: Ints, slack: Ints, pairs_per_part: Ints) -> Ints:
    """Among how many warps to share each tile's products. A product's `slack` is in levels between it and its tile.

    One warp is enough if the products arrive a few to a level, since it takes each as it comes.
    """
    tiles = owners(first)
    done = slack.clip(max=TUNING.rf_lookahead) * TUNING.rf_pairs_per_level
    backlog = np.zeros(len(first) - 1, np.int64)
    np.maximum.at(backlog, tiles, first[tiles + 1] - np.arange(len(tiles)) - done)
    return as_ints((-(-backlog // pairs_per_part)).clip(1, TUNING.RF_CREW_WARPS // 2))


def _starts(t: Tiling, source: Ints, pivots: Ints) -> tuple[Ints, Ints, Ints]:
    """Where each tile's starting values begin, their places in its square and their sources. Empty slots get a 1."""
    cells = np.flatnonzero(source >= 0)
    tile, place = np.divmod(t.places[cells], SIDE * SIDE)
    block, empty = np.nonzero(np.arange(SIDE) >= pivots[:, None])
    first, order = symbolic.group(as_ints(np.append(tile, t.diagonal[block])), len(t.ind))
    places = np.append(place % SIDE * PITCH + place // SIDE, empty * (PITCH + 1))
    return first, places[order], np.append(source[cells], np.full(len(block), -1))[order]


def plan(t: Tiling, source: Ints, members: int) -> tuple[Crews, Ints]:
    """The crews, and the tiles that their pairs name. `source` is each cell's position in the values of A."""
    warps, tile_row = TUNING.RF_CREW_WARPS, owners(t.ptr)
    block, upper = np.minimum(tile_row, t.ind), t.ind > tile_row
    target, pairs, awaited, tiles = _products(t)
    pairs[upper[target]] = pairs[upper[target], ::-1]
    counts = as_ints(np.bincount(target, minlength=len(block)))
    first, level = pointers(counts), t.level[block]

    # Where a level is narrow its time is that of one crew, so no warp gets two squares with products.
    narrow = np.bincount(level, counts > 0)[level] * members <= TUNING.rf_narrow_tiles
    pairs_per_part = as_ints(np.where(narrow, TUNING.rf_narrow_pairs, TUNING.rf_wide_pairs))
    parts = _parts(first, level[target] - t.level[awaited] - 1, pairs_per_part)
    beside = tile_row != t.ind
    order = np.lexsort((-counts, beside, block))
    sizes = beside * parts * (1 + narrow * (counts > 0))
    room = 2 * (warps - parts[t.diagonal[block]])
    crew = symbolic.pack_bins(as_ints(sizes[order]), block[order], as_ints(room[order]))
    heads = order[np.flatnonzero(np.diff(crew, prepend=-1))]

    # Each crew gets the diagonal tile, ahead of its own.
    crew = np.append(np.arange(len(heads)), crew[beside[order]])
    seats, by_crew = symbolic.group(as_ints(crew), len(heads))
    tile, crew = np.append(t.diagonal[block[heads]], order[beside[order]])[by_crew], crew[by_crew]
    squares = pointers(parts[tile])
    square, rank = squares[:-1] - squares[seats[crew]], np.arange(len(tile)) - seats[crew]
    table = np.zeros((len(heads), 2 + 4 * warps, 4), np.int32)
    share_table, seat_table = table[:, 2 : 2 + 2 * warps], table[:, 2 + 2 * warps :]
    seat_table[:, :, 0] = -1
    seat_table[crew, rank + 1] = np.column_stack([tile, square, parts[tile], upper[tile]])
    seat_table[:, 0] = seat_table[:, 1]
    seat, part = ranks(parts[tile])
    shares = [first[tile[seat]] + part, first[tile[seat] + 1], parts[tile[seat]]]
    share_table[crew[seat], square[seat] + part, :3] = np.column_stack(shares)

    pivots = as_ints((t.rows.reshape(-1, SIDE) >= 0).sum(axis=1))
    first, places, sources = _starts(t, source, pivots)
    counts = np.diff(first)[tile]
    seat, rank = ranks(counts)
    chosen, ranges = first[tile[seat]] + rank, pointers(counts)[seats]
    starts = np.column_stack([places[chosen] + square[seat] * SIDE * PITCH, sources[chosen]])
    table[:, 0] = np.column_stack([block[heads], pivots[block[heads]], np.diff(squares[seats]), ~beside[heads]])
    table[:, 1, :2] = np.column_stack([ranges[:-1], ranges[1:]])
    return Crews(table, as_ints(pairs), as_ints(starts)), tiles
