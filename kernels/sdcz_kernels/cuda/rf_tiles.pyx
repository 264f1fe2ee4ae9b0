# distutils: language = c++
"""Launchers of the refactorization in tiles: src/rf/tile_factor.cu and tile_solve.cu."""

from libc.stdint cimport int64_t

from sdcz_kernels.batches cimport Matrices
from sdcz_kernels.cuda.rf_members cimport LINE, DeviceFactors, Guard, persistent, upload_arrays
from sdcz_kernels.cuda.runtime cimport Kernel, Shape, capturing, ceil_div, cover, overlapping, pack
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.refactor cimport Comparison, Threshold

from sdcz_kernels.cuda import rf_crews, rf_tiling
from sdcz_kernels.cuda.tuning import TUNING

cdef Kernel TAKE_VALUES = Kernel("rf/members.cu", "take_values")
cdef Kernel GATHER_ENTRIES = Kernel("rf/members.cu", "gather_entries")
cdef Kernel FACTOR_TILES = Kernel("rf/tile_factor.cu", "factor_tiles")
cdef Kernel LOAD_SIDES = Kernel("rf/tile_solve.cu", "load_sides")
cdef Kernel SOLVE_TILES = Kernel("rf/tile_solve.cu", "solve_tiles")


cdef struct Tiling:
    const int* arrays[7]
    int blocks
    int cells


cdef struct Crews:
    const int* arrays[3]
    int count


cdef class TileFactors(DeviceFactors):
    cdef Tiling tiling
    cdef Crews crews
    cdef Block schedule

    cdef int analyse(self, Queue q) except -1:
        if self.plan is None:
            tiling, source = rf_tiling.tile(self.pattern)
            crews, tiles = rf_crews.plan(tiling, source, self.members)
            self.make_state(q)
            self.places = upload_arrays(q, [tiling.cell_of], &self.cell_of)
            self.schedule, self.crews.count = upload_arrays(q, crews, self.crews.arrays), len(crews.crews)
            self.plan = upload_arrays(q, (tiles, *tiling[1:7]), self.tiling.arrays)
            self.tiling.blocks, self.tiling.cells = len(tiling.diagonal), self.entries
        return 0

    cdef int take(self, Queue q, Guard guard, Matrices values, const int* order) except -1:
        return self.take_and_blank(q, guard, values, order, None)

    cdef int take_and_blank(self, Queue q, Guard guard, Matrices values, const int* order, Block blanked) except -1:
        cdef void* cells = NULL if blanked is None else <void*>blanked.data
        cdef int64_t count = 0 if blanked is None else blanked.size // sizeof(double)
        return TAKE_VALUES.run(q, Shape(ceil_div(self.given, 1024) * self.members, 256, 0), overlapping(
            pack(guard, values, order, self.inputs.data, cells, count), guard.mailbox != NULL
        ))

    cdef int refactor(self, Queue q, Threshold threshold) except -1:
        q.fill(self.state.data, 0xFF, self.state.size)
        return self.launch(q, threshold, False)

    cdef int launch(self, Queue q, Threshold threshold, bint overlaps) except -1:
        cdef int64_t tickets = <int64_t>self.crews.count * self.members
        cdef Shape shape = persistent(q, tickets, TUNING.RF_CREW_WARPS, TUNING.RF_CREW_BLOCKS)
        return FACTOR_TILES.run(q, shape, overlapping(pack(
            self.tiling, self.crews, self.members, self.inputs.data, self.given, threshold, self.cells, self.ticket,
            self.state.data
        ), overlaps))

    cdef int solve(self, Queue q, Matrices sides) except -1:
        cdef int64_t slots = <int64_t>self.tiling.blocks * rf_tiling.SIDE, columns = sides.cols, first = 0
        if slots == 0 or columns == 0 or self.members == 0:
            return 0
        cdef int64_t panel = min(columns, max(1, <int64_t>TUNING.rf_solve_cells // (3 * slots * self.members)))
        cdef Block scratch = q.scratch(LINE + 3 * sizeof(double) * slots * self.members * panel)
        cdef char* unknowns = scratch.data + LINE
        cdef int systems
        cdef Shape shape
        while first < columns:
            sides.cols = min(panel, columns - first)
            systems = self.members * sides.cols
            shape = persistent(
                q, <int64_t>2 * self.tiling.blocks * systems, TUNING.RF_SOLVE_WARPS, TUNING.RF_SOLVE_BLOCKS
            )
            LOAD_SIDES.run(q, cover(slots * systems), pack(self.tiling, sides, first, systems, unknowns, scratch.data))
            SOLVE_TILES.run(q, shape, pack(self.tiling, self.cells, sides, first, systems, unknowns, scratch.data))
            first += panel
        return 0


cdef class SingleFactors(TileFactors):
    """One matrix. Its caller waits for a comparison and then for a status, and the device need not idle in between.

    So if the last factorization flagged no pivot, a reset starts the next, which `refactor` only has to copy to M.
    """

    cdef Threshold threshold  # of the last factorization
    cdef bint unflagged, started
    cdef bint captured  # a graph may then change the values and the factors at any time

    def __init__(self, Queue q, pattern) -> None:
        DeviceFactors.__init__(self, q, pattern, 1, 1)
        self.values = q.allocate(sizeof(double) * self.entries)

    cdef bint eager(self) noexcept:
        return self.unflagged and not self.captured

    cdef int take(self, Queue q, Guard guard, Matrices values, const int* order) except -1:
        if guard.mailbox == NULL or not self.eager():
            return TileFactors.take(self, q, guard, values, order)
        self.take_and_blank(q, guard, values, order, self.state)
        return self.launch(q, self.threshold, True)  # which finds no tickets left if the guard held

    cdef int reset(self, Queue q, Matrices values, const int* order) except -1:
        self.captured |= capturing(q)
        self.started = False
        return TileFactors.reset(self, q, values, order)

    cdef int64_t reset_if_same(self, Queue q, Comparison arrays, Matrices values, const int* order) except -2:
        cdef int64_t first = TileFactors.reset_if_same(self, q, arrays, values, order)
        if first < 0:
            self.started = self.eager() and self.given > 0
        return first

    cdef int refactor(self, Queue q, Threshold threshold) except -1:
        self.captured |= capturing(q)
        cdef bint same = threshold.zero == self.threshold.zero and threshold.boost == self.threshold.boost
        cdef bint done = self.started and same and not self.captured
        self.threshold, self.unflagged, self.started = threshold, False, False
        if not done:
            TileFactors.refactor(self, q, threshold)
        return GATHER_ENTRIES.run(q, Shape(ceil_div(self.entries, 1024), 256, 0), overlapping(
            pack(self.cell_of, self.entries, self.cells, self.values.data), True
        ))

    cdef int flagged_pivots(self, Queue q, int* host) except -1:
        host[0] = -1
        if self.unflagged:
            return 0
        TileFactors.flagged_pivots(self, q, host)
        self.unflagged = host[0] < 0 and not self.captured
        return 0
