# distutils: language = c++
"""Launchers of src/rf: factors in tiles, or a lane to each member for a batch with little fill."""

from libc.limits cimport INT_MAX
from libc.stdint cimport int64_t

from sdcz_kernels.batches cimport Matrices
from sdcz_kernels.cuda.runtime cimport Kernel, Runtime, Shape, ceil_div, cover, multiprocessors, pack, streaming
from sdcz_kernels.queues cimport Block, Queue, cuda_devices
from sdcz_kernels.refactor cimport Factored, Factors, Indices, Refactor, Threshold
from sdcz_kernels.symbolic cimport ints

from sdcz_kernels.cuda import rf_programs, rf_tiling
from sdcz_kernels.cuda.tuning import TUNING

cdef Kernel INTERLEAVE = Kernel("rf/members.cu", "interleave")
cdef Kernel COMPARE = Kernel("rf/members.cu", "compare")
cdef Kernel SUM_ROWS = Kernel("rf/members.cu", "sum_rows")
cdef Kernel FACTOR_TILES = Kernel("rf/tile_factor.cu", "factor_tiles")
cdef Kernel LOAD_SIDES = Kernel("rf/tile_solve.cu", "load_sides")
cdef Kernel SOLVE_TILES = Kernel("rf/tile_solve.cu", "solve_tiles")
cdef Kernel FACTOR_LANES = Kernel("rf/lanes.cu", "factor_lanes")
cdef Kernel SOLVE_LANES = Kernel("rf/lanes.cu", "solve_lanes")

cdef enum:
    LINE = 256  # bytes that keep a ticket apart from the cells that are polled
    CELL_OF = 7  # among the arrays of a Tiling


cdef struct Packed:
    char* data
    int64_t length
    int lanes


cdef struct Tiling:
    const int* arrays[11]
    int blocks
    int task_count
    int cells
    int copied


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


cdef class DeviceFactors(Factors):
    cdef Block inputs, plan, structure
    cdef Block state  # the ticket, the flagged pivots and the cells, which one fill makes blank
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

    cdef int make_state(self, Queue q, int64_t cells) except -1:
        cdef size_t head = LINE + ceil_div(sizeof(int) * self.members, LINE) * LINE
        self.state = q.allocate(head + sizeof(double) * self.width * cells)
        self.cells = self.state.data + head
        self.result = Packed(self.cells, cells, self.matrix.lanes)
        return 0

    cdef int interleave(
        self, Queue q, Matrices a, const int* order, int column, Packed packed, int offset, int back
    ) except -1:
        cdef Shape shape = Shape(ceil_div(a.rows, 32) * ceil_div(self.members, 32), 256, 0)
        return INTERLEAVE.run(q, shape, pack(a, order, column, self.members, packed, offset, back))

    cdef int reset(self, Queue q, Matrices values, const int* order) except -1:
        if self.members == 1 and values.members.table == NULL and order == NULL:
            return q.copy(self.inputs.data, values.members.first, sizeof(double) * self.given)
        return self.interleave(q, values, order, 0, self.matrix, 0, False)

    cdef int flagged_pivots(self, Queue q, int* host) except -1:
        return q.download(host, self.state.data + LINE, sizeof(int) * self.members)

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

    def __init__(self, Queue q, pattern, int members) -> None:
        DeviceFactors.__init__(self, q, pattern, members, 1)
        if members == 1:
            self.values = q.allocate(sizeof(double) * self.entries)

    cdef int analyse(self, Queue q) except -1:
        if self.plan is None:
            tiling, cells = rf_tiling.tile(self.pattern)
            self.make_state(q, cells)
            self.plan = _upload(q, tiling, self.tiling.arrays)
            self.tiling.blocks, self.tiling.task_count = len(tiling.diagonal), len(tiling.tasks)
            self.tiling.cells, self.tiling.copied = cells, 0 if self.values is None else self.entries
            self.cell_of = self.tiling.arrays[CELL_OF]
        return 0

    cdef int refactor(self, Queue q, Threshold threshold) except -1:
        cdef int64_t tasks = <int64_t>self.tiling.task_count * self.members
        cdef Shape shape = _persistent(q, tasks, TUNING.RF_FACTOR_WARPS, TUNING.RF_FACTOR_BLOCKS)
        shape.blocks = min(shape.blocks, ceil_div(32 * tasks, shape.threads))
        cdef char* ticket = self.state.data
        cdef void* m = NULL if self.values is None else <void*>self.values.data
        q.fill(ticket, 0xFF, self.state.size)
        return FACTOR_TILES.run(q, shape, pack(
            self.tiling, self.members, self.inputs.data, self.given, threshold, self.cells, m, ticket, ticket + LINE
        ))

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


cdef class LaneFactors(DeviceFactors):
    cdef Program factoring, solving

    cdef int analyse(self, Queue q) except -1:
        cdef const int* arrays[4]
        if self.plan is None:
            self.make_state(q, self.entries)
            self.plan = _upload(q, rf_programs.programs(self.pattern), arrays)
            self.factoring = Program(arrays[0], arrays[1], self.entries)
            self.solving = Program(arrays[2], arrays[3], 2 * self.rows)
        return 0

    cdef Shape shape(self, Queue q, Program program, int blocks) except *:
        cdef int warps = TUNING.RF_LANE_WARPS
        return _persistent(q, ceil_div(program.count, warps) * (self.width // 32), warps, blocks)

    cdef int refactor(self, Queue q, Threshold threshold) except -1:
        cdef char* ticket = self.state.data
        q.fill(ticket, 0xFF, self.state.size)
        return FACTOR_LANES.run(q, self.shape(q, self.factoring, TUNING.RF_LANE_FACTOR_BLOCKS), pack(
            self.factoring, self.members, self.inputs.data, self.given, threshold, self.cells, ticket, ticket + LINE
        ))

    cdef int solve(self, Queue q, Matrices sides) except -1:
        cdef Block scratch = q.scratch(LINE + 3 * sizeof(double) * self.width * self.rows)
        cdef Packed unknowns = Packed(scratch.data + LINE, 3 * self.rows, 32)
        cdef Shape shape = self.shape(q, self.solving, TUNING.RF_LANE_SOLVE_BLOCKS)
        cdef int column
        for column in range(sides.cols):
            q.fill(scratch.data, 0xFF, scratch.size)
            self.interleave(q, sides, NULL, column, unknowns, 0, False)
            SOLVE_LANES.run(
                q, shape, pack(self.solving, self.members, self.cells, self.entries, unknowns.data, scratch.data)
            )
            self.interleave(q, sides, NULL, column, unknowns, 2 * self.rows, True)
        return 0


cdef class DeviceRefactor(Refactor):
    cdef Factors factors(self, Queue q, object pattern, int members):
        most = min(TUNING.rf_lane_multiplications * len(pattern.ind), INT_MAX // 2)
        many = members >= max(2, TUNING.rf_lane_members)
        if many and pattern.rows <= INT_MAX // 3 and pattern.multiplications() <= most:
            return LaneFactors(q, pattern, members, 32)
        return TileFactors(q, pattern, members)

    cdef int64_t first_difference(self, Queue q, Indices given, Indices kept, void* cell) except -2:
        cdef int64_t first = -1
        if (<Runtime>cuda_devices()).capturing(q.device, q.stream):
            return first
        cdef int64_t longest = max(kept.lengths[0], kept.lengths[1], kept.lengths[2], kept.lengths[3])
        COMPARE.run(q, streaming(q, longest), pack(given, kept, cell))
        q.download(&first, cell, sizeof(first))
        if first >= 0:
            q.fill(cell, 0xFF, sizeof(first))
            q.synchronize()
        return first


PRIMITIVES = DeviceRefactor()
