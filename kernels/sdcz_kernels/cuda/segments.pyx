# distutils: language = c++
"""Launchers of src/convert/segments.cu, and the grid of src/convert/entries.cuh."""

from libc.stdint cimport int64_t

from sdcz_kernels.conversions cimport bounded
from sdcz_kernels.cuda.runtime cimport Kernel, ceil_div, multiprocessors, pack
from sdcz_kernels.cuda.sorting cimport word_variant
from sdcz_kernels.queues cimport Block
from sdcz_kernels.views cimport REAL32

from sdcz_kernels.cuda.sorting import WORDS
from sdcz_kernels.cuda.tuning import TUNING


cdef struct Segments:
    Csr t
    void* saved
    int* order
    void* records
    void* pieces
    void* progress


cdef enum:
    PROGRESS_BYTES = 16
    PIECE_BYTES = 12


cdef Kernel SORT_TILES = Kernel("convert/segments.cu", "sort_tiles<{V}>", WORDS[1:])
cdef Kernel MERGE_PIECES = Kernel("convert/segments.cu", "merge_pieces<{V}>", WORDS[1:])


cdef Shape shares(Queue q, Csr a) except *:
    """A grid for `for_each_share`. It has a block for each share if the host knows how many there are."""
    cdef int64_t blocks = ceil_div(min(a.capacity, <int64_t>1 << 31), 256 * TUNING.SHARE_ITEMS)
    if a.capacity != a.nnz:
        blocks = min(blocks, <int64_t>32 * multiprocessors(q))
    return Shape(max(blocks, 1), 256, 0)


cdef int sort_segments(Queue q, Csr a, Payload payload, int* order) except -1:
    """As `Conversions.sort_rows`."""
    cdef Segments job = Segments(bounded(a), NULL, order, NULL, NULL, NULL)
    cdef int64_t entries = job.t.capacity, size = payload.size if payload.data != NULL else 0
    if a.rows == 0 or entries == 0:
        return 0
    cdef Shape shape = Shape(ceil_div(entries, 256 * TUNING.SORT_ITEMS - TUNING.SORT_SHORT_SEGMENT), 256, 0)
    cdef Block scratch = q.scratch(PROGRESS_BYTES + (16 + size) * entries + 2 * PIECE_BYTES * shape.blocks)
    job.t.values, job.progress, job.records = payload.data, scratch.data, scratch.data + PROGRESS_BYTES
    job.saved = <char*>job.records + 16 * entries
    job.pieces = <char*>job.saved + size * entries
    q.fill(job.progress, 0, PROGRESS_BYTES)
    SORT_TILES.launch(q, REAL32, word_variant(payload.size) - 1, shape, pack(job))
    if shape.blocks > 1:
        shape.blocks = min(shape.blocks, <int64_t>6 * multiprocessors(q))
        MERGE_PIECES.launch(q, REAL32, word_variant(payload.size) - 1, shape, pack(job))
    return 0
