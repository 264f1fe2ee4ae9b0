# distutils: language = c++
"""Launchers of src/layout.cu and src/solve.cu."""

from libc.limits cimport INT_MAX
from libc.stdint cimport int64_t

from sdcz_kernels.cuda.dataflow cimport Cells, resident_blocks
from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, cover, pack
from sdcz_kernels.cuda.sorting cimport scan
from sdcz_kernels.views cimport column_range, element_size

from sdcz_kernels.cuda.tuning import TUNING

cdef Kernel PACK_ROWS = Kernel("layout.cu", "pack_rows")
cdef Kernel NUMBER_ROWS = Kernel("layout.cu", "number_rows")
cdef Kernel FILL_SLOTS = Kernel("layout.cu", "fill_slots")
cdef Kernel SOLVE = Kernel("solve.cu", "solve<{T}>")

cdef enum:
    GROUP = 256  # as in layout.cu
    RECORD_BYTES = 16  # of a Slot, and of a Four


cdef class Solver:
    cdef int lay_out(self, Queue q, Triangle triangle, const int* order, int levels) except -1:
        """`order` lists the rows by level."""
        cdef int rows = triangle.rows, groups = ceil_div(rows, GROUP), warp_count = 0
        cdef Block scratch = q.scratch(sizeof(int) * (<size_t>rows + groups + 1))
        cdef int* offsets = <int*>scratch.data
        cdef int* warps = offsets + rows
        q.fill(warps + groups, 0, sizeof(int))
        PACK_ROWS.run(q, cover(<int64_t>32 * groups), pack(triangle, order, offsets, warps))
        scan(q, warps, groups + 1)
        q.download(&warp_count, warps + groups, sizeof(int))
        if warp_count > INT_MAX // 32:
            raise MemoryError("the analysis of this matrix needs more than 2^31 slots")

        cdef int count = 32 * warp_count, threads = 1
        cdef size_t size = <size_t>count * RECORD_BYTES, records = 2 if triangle.source == NULL else 3
        self.block = q.allocate(records * size + sizeof(int) * rows)
        cdef char* data = self.block.data
        self.triangle, self.levels = triangle, levels
        self.layout = Layout(data, data + size, NULL, <int*>(data + records * size), count)
        if triangle.source != NULL:
            self.layout.sources = data + 2 * size
        while <int64_t>2 * threads * rows <= count and threads < 32:
            threads *= 2
        q.fill(data, 0xFF, records * size)
        NUMBER_ROWS.run(q, cover(rows), pack(order, rows, warps, offsets, self.layout.slot_of))
        return FILL_SLOTS.run(q, cover(<int64_t>rows * threads), pack(triangle, order, offsets, threads, self.layout))

    cdef int solve(self, Queue q, Precision p, const Solve* system, int* pivot) except -1:
        cdef int64_t count = self.layout.count, width = min(system.x.cols, <int64_t>TUNING.solve_panel), first = 0
        cdef Cells cells = Cells(q, count * width * element_size(p))
        if count == 0 or width == 0:
            return cells.blank(q, pivot)
        cdef int threads = TUNING.SOLVE_THREADS
        cdef int64_t tickets = ceil_div(count, threads) * width
        cdef int64_t blocks = resident_blocks(q, tickets, self.levels, TUNING.solve_lookahead, threads)
        cdef Shape shape = Shape(blocks, threads, 0)
        cdef Solve part = system[0]
        while first < system.x.cols:
            part.b, part.x = column_range(system.b, p, first, width), column_range(system.x, p, first, width)
            cells.blank(q, pivot)
            SOLVE.launch(q, p, 0, shape, pack(self.triangle, self.layout, part, cells.data, cells.ticket, pivot))
            first += width
        return 0
