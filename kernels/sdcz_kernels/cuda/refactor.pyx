# distutils: language = c++
"""Launchers of src/rf: factors in tiles, or a lane to each member for a batch with little fill."""

from libc.limits cimport INT_MAX
from libc.stdint cimport int64_t

from sdcz_kernels.batches cimport Matrices
from sdcz_kernels.cuda.runtime cimport (
    Kernel, Shape, capturing, ceil_div, cover, mailbox, multiprocessors, overlapping, pack, receive, streaming
)
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.refactor cimport Comparison, Factored, Factors, Refactor, Threshold
from sdcz_kernels.symbolic cimport ints

from sdcz_kernels.cuda import rf_crews, rf_programs, rf_tiling
from sdcz_kernels.cuda.tuning import TUNING

cdef Kernel INTERLEAVE = Kernel("rf/members.cu", "interleave")
cdef Kernel TAKE_VALUES = Kernel("rf/members.cu", "take_values")
cdef Kernel GATHER_ENTRIES = Kernel("rf/members.cu", "gather_entries")
cdef Kernel COMPARE = Kernel("rf/members.cu", "compare")
cdef Kernel SUM_ROWS = Kernel("rf/members.cu", "sum_rows")
cdef Kernel FACTOR_TILES = Kernel("rf/tile_factor.cu", "factor_tiles")
cdef Kernel LOAD_SIDES = Kernel("rf/tile_solve.cu", "load_sides")
cdef Kernel SOLVE_TILES = Kernel("rf/tile_solve.cu", "solve_tiles")
cdef Kernel FACTOR_LANES = Kernel("rf/lanes.cu", "factor_lanes")
cdef Kernel SOLVE_LANES = Kernel("rf/lanes.cu", "solve_lanes")

cdef enum:
    LINE = 256  # bytes that keep a ticket apart from the cells that are polled


cdef struct Packed:
    char* data
    int64_t length
    int lanes


cdef struct Guard:
    const void* difference
    int64_t* mailbox


cdef Guard UNGUARDED = Guard(NULL, NULL)


cdef struct Tiling:
    const int* arrays[7]
    int blocks
    int cells


cdef struct Crews:
    const int* arrays[3]
    int count


cdef struct Program:
    const int* steps
    const int* terms
    int count


cdef Block _upload(Queue q, object arrays, const int** addresses):
    """Copy int32 arrays into one block."""
    sizes = [ceil_div(array.nbytes, LINE) * LINE for array in arrays]
    cdef Block block = q.allocate(sum(sizes))
    cdef char* target = block.data
    cdef int i
    for i, array in enumerate(arrays):
        q.upload(target, ints(array), array.nbytes)
        addresses[i] = <int*>target
        target += <size_t>sizes[i]
    return block


cdef Shape _persistent(Queue q, int64_t tickets, int warps, int blocks) except *:
    """As many thread blocks as can run at once, for kernels that draw their work."""
    if tickets > INT_MAX:
        raise MemoryError("the batch has more than 2^31 - 1 pieces of work")
    return Shape(min(tickets, <int64_t>multiprocessors(q) * blocks), 32 * warps, 0)


cdef int _compare(Queue q, Comparison arrays) except -1:
    cdef const int64_t* lengths = arrays.kept.lengths
    cdef Shape shape = streaming(q, max(lengths[0], lengths[1], lengths[2], lengths[3]))
    return COMPARE.run(q, shape, pack(arrays.given, arrays.kept, arrays.cell))


cdef int64_t _cleared(Queue q, Comparison arrays, int64_t first) except -2:
    if first >= 0:
        q.fill(arrays.cell, 0xFF, sizeof(first))
        q.synchronize()
    return first


cdef class DeviceFactors(Factors):
    cdef Block inputs, plan, places, structure
    cdef Block state  # the flagged pivots, the ticket and the cells, which one fill makes blank
    cdef char* ticket
    cdef char* cells
    cdef Packed matrix, result
    cdef int64_t width  # the members, rounded up to whole groups of lanes
    cdef const int* arrays[4]  # of `structure`
    cdef const int* cell_of  # each entry of M; NULL if the cells are in its order

    def __init__(self, Queue q, pattern, int members, int lanes) -> None:
        Factors.__init__(self, pattern, members)
        self.width = ceil_div(members, lanes) * lanes
        self.inputs = q.allocate(sizeof(double) * self.width * self.given)
        self.matrix = Packed(self.inputs.data, self.given, lanes)

    cdef int make_state(self, Queue q) except -1:
        cdef size_t head = LINE + ceil_div(sizeof(int) * self.members, LINE) * LINE
        self.state = q.allocate(head + sizeof(double) * self.width * self.entries)
        self.cells = self.state.data + head
        self.ticket = self.cells - LINE
        self.result = Packed(self.cells, self.entries, self.matrix.lanes)
        return 0

    cdef int take(self, Queue q, Guard guard, Matrices values, const int* order) except -1:
        """Do the work of `reset` if the guard passes."""
        raise NotImplementedError

    cdef int reset(self, Queue q, Matrices values, const int* order) except -1:
        return self.take(q, UNGUARDED, values, order)

    cdef int64_t reset_if_same(self, Queue q, Comparison arrays, Matrices values, const int* order) except -2:
        """The copy is queued before the wait, and looks at the comparison itself."""
        if capturing(q) or self.given == 0 or self.members == 0:
            return Factors.reset_if_same(self, q, arrays, values, order)
        cdef Guard guard = Guard(arrays.cell, mailbox(q))
        _compare(q, arrays)
        self.take(q, guard, values, order)
        return _cleared(q, arrays, receive(q, guard.mailbox))

    cdef int flagged_pivots(self, Queue q, int* host) except -1:
        return q.download(host, self.state.data, sizeof(int) * self.members)

    cdef int growth(self, Queue q, double* host) except -1:
        if self.structure is None:
            pattern = self.pattern
            self.structure = _upload(q, (pattern.ptr, pattern.ind, pattern.diagonal, pattern.source), self.arrays)
        cdef Factored m = Factored(self.arrays[0], self.arrays[1], self.arrays[2], self.arrays[3], self.rows)
        cdef size_t size = sizeof(double) * self.members
        cdef int64_t rows = <int64_t>self.rows * self.members
        cdef Block scratch = q.scratch(size + sizeof(double) * rows)
        cdef int stage
        q.fill(scratch.data, 0, size)
        for stage in range(2 if rows else 0):
            SUM_ROWS.run(q, cover(32 * rows), pack(
                m, self.cell_of, self.members, self.result, self.matrix, stage, scratch.data + size, scratch.data
            ))
        return q.download(host, scratch.data, size)


cdef class TileFactors(DeviceFactors):
    cdef Tiling tiling
    cdef Crews crews
    cdef Block schedule

    cdef int analyse(self, Queue q) except -1:
        if self.plan is None:
            tiling, source = rf_tiling.tile(self.pattern)
            crews, tiles = rf_crews.plan(tiling, source, self.members)
            self.make_state(q)
            self.places = _upload(q, [tiling.cell_of], &self.cell_of)
            self.schedule, self.crews.count = _upload(q, crews, self.crews.arrays), len(crews.crews)
            self.plan = _upload(q, (tiles, *tiling[1:7]), self.tiling.arrays)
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
        cdef Shape shape = _persistent(q, tickets, TUNING.RF_CREW_WARPS, TUNING.RF_CREW_BLOCKS)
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
            shape = _persistent(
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


cdef class LaneFactors(DeviceFactors):
    cdef Program factoring, solving

    cdef int analyse(self, Queue q) except -1:
        cdef const int* arrays[4]
        if self.plan is None:
            self.make_state(q)
            programs = rf_programs.programs(self.pattern)
            self.plan = _upload(q, programs, arrays)
            self.factoring = Program(arrays[0], arrays[1], self.entries)
            self.solving = Program(arrays[2], arrays[3], len(programs.solve_steps))
        return 0

    cdef int interleave(
        self, Queue q, Guard guard, Matrices a, const int* order, int column, Packed packed, int offset, int back
    ) except -1:
        cdef Shape shape = Shape(ceil_div(a.rows, 32) * ceil_div(self.members, 32), 256, 0)
        return INTERLEAVE.run(q, shape, overlapping(
            pack(guard, a, order, column, self.members, packed, offset, back), guard.mailbox != NULL
        ))

    cdef int take(self, Queue q, Guard guard, Matrices values, const int* order) except -1:
        return self.interleave(q, guard, values, order, 0, self.matrix, 0, False)

    cdef Shape shape(self, Queue q, Program program, int blocks) except *:
        cdef int warps = TUNING.RF_LANE_WARPS
        return _persistent(q, ceil_div(program.count, warps) * (self.width // 32), warps, blocks)

    cdef int refactor(self, Queue q, Threshold threshold) except -1:
        q.fill(self.state.data, 0xFF, self.state.size)
        return FACTOR_LANES.run(q, self.shape(q, self.factoring, TUNING.RF_LANE_FACTOR_BLOCKS), pack(
            self.factoring, self.members, self.inputs.data, self.given, threshold, self.cells, self.ticket,
            self.state.data
        ))

    cdef int solve(self, Queue q, Matrices sides) except -1:
        cdef int64_t length = <int64_t>self.rows + self.solving.count
        cdef Block scratch = q.scratch(LINE + sizeof(double) * self.width * length)
        cdef Packed unknowns = Packed(scratch.data + LINE, length, 32)
        cdef Shape shape = self.shape(q, self.solving, TUNING.RF_LANE_SOLVE_BLOCKS)
        cdef int column
        for column in range(sides.cols):
            q.fill(scratch.data, 0xFF, scratch.size)
            self.interleave(q, UNGUARDED, sides, NULL, column, unknowns, 0, False)
            SOLVE_LANES.run(q, shape, pack(
                self.solving, self.members, self.cells, self.entries, unknowns.data, length, scratch.data
            ))
            self.interleave(q, UNGUARDED, sides, NULL, column, unknowns, 2 * self.rows, True)
        return 0


cdef bint _suits_lanes(object pattern, object members) except -1:
    most = min(TUNING.rf_lane_multiplications * len(pattern.ind), INT_MAX // 2)
    if members < max(2, TUNING.rf_lane_members) or pattern.rows > INT_MAX // 4 or pattern.multiplications() > most:
        return False
    levels = pattern.clusters(1)[0].max(initial=0)
    return levels <= max(TUNING.rf_lane_levels, members * pattern.rows // TUNING.rf_lane_width)


cdef class DeviceRefactor(Refactor):
    cdef Factors factors(self, Queue q, object pattern, int members):
        if _suits_lanes(pattern, members):
            return LaneFactors(q, pattern, members, 32)
        return SingleFactors(q, pattern) if members == 1 else TileFactors(q, pattern, members, 1)

    cdef int64_t first_difference(self, Queue q, Comparison arrays) except -2:
        cdef int64_t first = -1
        if not capturing(q):
            _compare(q, arrays)
            q.download(&first, arrays.cell, sizeof(first))
        return _cleared(q, arrays, first)


PRIMITIVES = DeviceRefactor()
