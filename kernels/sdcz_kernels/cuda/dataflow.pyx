# distutils: language = c++
"""What every kernel of src/dataflow.cuh needs from its launcher."""

from sdcz_kernels.cuda.runtime cimport Kernel, ceil_div, multiprocessors, pack, streaming

from sdcz_kernels.cuda.tuning import TUNING

cdef Kernel BLANK = Kernel("levels.cu", "blank_cells")

cdef enum:
    TICKET_BYTES = 256  # so that drawing tickets and polling cells do not meet in one cache line


cdef class Cells:
    """Scratch memory for a ticket and `size` bytes of cells."""

    def __init__(self, Queue q, size_t size) -> None:
        self.block = q.scratch(TICKET_BYTES + ceil_div(size, 16) * 16)
        self.ticket, self.data = self.block.data, self.block.data + TICKET_BYTES

    cdef int blank(self, Queue q, int* pivot) except -1:
        """Make them ready for a launch, and set `pivot`, unless it is NULL, to none."""
        cdef int64_t words = self.block.size // 16
        return BLANK.run(q, streaming(q, words), pack(self.block.data, words, pivot))


cdef int64_t resident_blocks(Queue q, int64_t blocks, int64_t levels, int lookahead, int threads) except -1:
    """How many blocks to launch for `blocks` tickets: those for a few levels, and no more than can run at once."""
    cdef int64_t least = ceil_div(TUNING.least_resident_threads, threads)
    cdef int64_t wanted = max((ceil_div(blocks, max(levels, 1)) + 1) * lookahead, least)
    return min(blocks, wanted, <int64_t>multiprocessors(q) * (2048 // threads))
