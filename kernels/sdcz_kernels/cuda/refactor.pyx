# distutils: language = c++
"""Launchers of src/rf: factors in tiles, or a lane to each member for a batch with little fill."""

from libc.limits cimport INT_MAX
from libc.stdint cimport int64_t

from sdcz_kernels.batches cimport Matrices
from sdcz_kernels.cuda.runtime cimport Kernel, Runtime, Shape, ceil_div, cover, multiprocessors, pack, streaming
from sdcz_kernels.queues cimport Block, Queue, cuda_devices
from sdcz_kernels.refactor cimport Factored, Factors, Indices, Refactor, Threshold
from sdcz_kernels.symbolic cimport ints

from sdcz_kernels.cuda import rf_tiling
from sdcz_kernels.cuda.tuning import TUNING

cdef Kernel INTERLEAVE = Kernel("rf/members.cu", "interleave")
cdef Kernel COMPARE = Kernel("rf/members.cu", "compare")
cdef Kernel SUM_ROWS = Kernel("rf/members.cu", "sum_rows")
cdef Kernel FACTOR_TILES = Kernel("rf/tile_factor.cu", "factor_tiles")
cdef Kernel LOAD_SIDES = Kernel("rf/tile_solve.cu", "load_sides")
cdef Kernel SOLVE_TILES = Kernel("rf/tile_solve.cu", "solve_tiles")

cdef enum:
    LINE = 256  # bytes that keep a ticket apart from the cells that are polled


cdef struct Packed:
    char* data
    int64_t length
    int lanes


cdef struct Tiling:
    const int* arrays[11]
    int blocks
    int tile_count
    int entries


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

    def __init__(self, Queue q, pattern, int members, int lanes) -> None:
        Factors.__init__(self, pattern, members)
        self.width = ceil_div(members, lanes) * lanes
        cdef size_t head = LINE + ceil_div(sizeof(int) * members, LINE) * LINE
        self.inputs = q.allocate(sizeof(double) * self.width * self.given)
        self.state = q.allocate(head + sizeof(double) * self.width * self.entries)
        self.cells = self.state.data + head
        self.matrix, self.result = Packed(self.inputs.data, self.given, lanes), Packed(self.cells, self.entries, lanes)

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

    cdef int norms(self, Queue q, double* host) except -1:
        if self.structure is None:
            pattern = self.pattern
            self.structure = _upload(q, (pattern.ptr, pattern.ind, pattern.diagonal, pattern.source), self.arrays)
        cdef Factored m = Factored(self.arrays[0], self.arrays[1], self.arrays[2], self.arrays[3], self.rows)
        cdef size_t size = 2 * sizeof(double) * self.members
        cdef int64_t rows = <int64_t>self.rows * self.members
        cdef Block scratch = q.scratch(size + sizeof(double) * rows)
        cdef int stage
        q.fill(scratch.data, 0, size)
        for stage in range(2 if rows else 0):
            SUM_ROWS.run(
                q, cover(32 * rows),
                pack(m, self.members, self.result, self.matrix, stage, scratch.data + size, scratch.data)
            )
        return q.download(host, scratch.data, size)


cdef class TileFactors(DeviceFactors):
    cdef Tiling tiling

    def __init__(self, Queue q, pattern, int members) -> None:
        DeviceFactors.__init__(self, q, pattern, members, 1)
        self.values = q.allocate(sizeof(double) * self.entries * members)
        self.result.data = self.values.data

    cdef int analyse(self, Queue q) except -1:
        if self.plan is None:
            tiling = rf_tiling.tile(self.pattern)
            self.plan = _upload(q, tiling, self.tiling.arrays)
            self.tiling.blocks, self.tiling.tile_count = len(tiling.diagonal), len(tiling.ind)
            self.tiling.entries = self.entries
        return 0

    cdef int refactor(self, Queue q, Threshold threshold) except -1:
        cdef int64_t tiles = <int64_t>self.tiling.tile_count * self.members
        cdef Shape shape = _persistent(q, tiles, TUNING.RF_FACTOR_WARPS, TUNING.RF_FACTOR_BLOCKS)
        shape.blocks = min(shape.blocks, ceil_div(32 * tiles, shape.threads))
        cdef char* ticket = self.state.data
        q.fill(ticket, 0xFF, self.state.size)
        return FACTOR_TILES.run(q, shape, pack(
            self.tiling, self.members, self.inputs.data, self.given, threshold, self.cells, self.values.data, ticket,
            ticket + LINE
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


cdef class DeviceRefactor(Refactor):
    cdef Factors factors(self, Queue q, object pattern, int members):
        return TileFactors(q, pattern, members)

    cdef int64_t first_difference(self, Queue q, Indices given, Indices kept) except -2:
        cdef int64_t first = -1
        if (<Runtime>cuda_devices()).capturing(q.device, q.stream):
            return first
        cdef Block cell = q.scratch(sizeof(first))
        q.fill(cell.data, 0xFF, sizeof(first))
        cdef int64_t longest = max(kept.lengths[0], kept.lengths[1], kept.lengths[2], kept.lengths[3])
        COMPARE.run(q, streaming(q, longest), pack(given, kept, cell.data))
        q.download(&first, cell.data, sizeof(first))
        return first


PRIMITIVES = DeviceRefactor()
