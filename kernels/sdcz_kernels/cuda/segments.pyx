# distutils: language = c++
"""The segmented sort of src/convert/segments.cu, alone or after dealing entries into buckets. Neither waits."""

from libc.stdint cimport int64_t

from sdcz_kernels.conversions cimport bounded
from sdcz_kernels.cuda.runtime cimport Kernel, ceil_div, multiprocessors, pack
from sdcz_kernels.cuda.sorting cimport Scan, chain_bytes, run_scan
from sdcz_kernels.queues cimport Block
from sdcz_kernels.views cimport REAL32

from sdcz_kernels.cuda.tuning import TUNING


cdef struct Deal:
    Csr a
    const int* keys


cdef struct Segments:
    Csr t
    const void* source
    void* saved
    int* order
    int* row_of
    void* records
    void* pieces
    void* progress
    bint dealt


cdef enum:
    PROGRESS_BYTES = 16
    PIECE_BYTES = 12


WORDS = ("unsigned short", "unsigned", "uint64", "Complex<double>")  # anything of 2, 4, 8 and 16 bytes
cdef Kernel COUNT_BUCKETS = Kernel("convert/formats.cu", "count_buckets")
cdef Kernel FILL_BUCKETS = Kernel("convert/formats.cu", "fill_buckets")
cdef Kernel SORT_TILES = Kernel("convert/segments.cu", "sort_tiles<{V}>", WORDS)
cdef Kernel MERGE_PIECES = Kernel("convert/segments.cu", "merge_pieces<{V}>", WORDS)


cdef int word_variant(int size) noexcept:
    return (size > 2) + (size > 4) + (size > 8)


cdef Shape shares(Queue q, Csr a) except *:
    """A grid for `for_each_share`. It has a block for each share if the host knows how many there are."""
    cdef int64_t blocks = ceil_div(min(a.capacity, <int64_t>1 << 31), 256 * TUNING.SHARE_ITEMS)
    if a.capacity != a.nnz:
        blocks = min(blocks, <int64_t>32 * multiprocessors(q))
    return Shape(max(blocks, 1), 256, 0)


cdef int64_t tiles_for(int64_t entries) except -1:
    return ceil_div(entries, 256 * TUNING.SORT_ITEMS - TUNING.SORT_SHORT_SEGMENT)


cdef Block lay_out(Queue q, Segments* job, int size, size_t zeros):
    """The scratch memory of a sort, in which `zeros` cleared bytes follow job.progress."""
    cdef int64_t entries = job.t.capacity
    cdef bint in_place = job.source != NULL and job.source == job.t.values
    cdef size_t saved = ceil_div(entries * size * in_place, 16) * 16, pieces = tiles_for(entries) * 2 * PIECE_BYTES
    cdef Block block = q.scratch(16 * entries + saved + pieces + PROGRESS_BYTES + zeros)
    job.records = block.data
    job.saved = block.data + 16 * entries if in_place else NULL
    job.pieces = block.data + 16 * entries + saved
    job.progress = <char*>job.pieces + pieces
    q.fill(job.progress, 0, PROGRESS_BYTES + zeros)
    return block


cdef int sort_records(Queue q, const Segments* job, int size) except -1:
    cdef Shape shape = Shape(tiles_for(job.t.capacity), 256, 0)
    cdef int variant = word_variant(size if job.source != NULL else 4)
    SORT_TILES.launch(q, REAL32, variant, shape, pack(job[0]))
    if shape.blocks > 1:
        shape.blocks = min(shape.blocks, <int64_t>6 * multiprocessors(q))
        MERGE_PIECES.launch(q, REAL32, variant, shape, pack(job[0]))
    return 0


cdef int sort_segments(Queue q, Csr a, Payload payload, int* order) except -1:
    """As `Conversions.sort_rows`."""
    cdef Segments job = Segments(bounded(a), payload.data, NULL, order, NULL, NULL, NULL, NULL, False)
    if a.rows == 0 or job.t.capacity == 0:
        return 0
    job.t.values = payload.data
    cdef Block _scratch = lay_out(q, &job, payload.size, 0)
    return sort_records(q, &job, payload.size)


cdef int sort_by_bucket(Queue q, Csr a, const int* keys, Payload payload, Csr t, int* order, int* bucket_of) except -1:
    """Row b of `t` gets the entries of `a` whose index is b, sorted by their keys or, with none, by their rows.

    The payload goes to t.values, which is another array. With keys, `a` needs no pointers.
    """
    cdef Deal deal = Deal(bounded(a), keys)
    t.capacity = deal.a.capacity = min(deal.a.capacity, t.capacity)
    cdef const void* source = payload.data if t.values != NULL else NULL
    cdef Segments job = Segments(t, source, NULL, order, bucket_of, NULL, NULL, NULL, True)
    cdef size_t chain = chain_bytes(t.rows)
    cdef Block _scratch = lay_out(q, &job, payload.size, chain + sizeof(int) * t.rows)
    cdef char* zeros = <char*>job.progress + PROGRESS_BYTES
    cdef int* counts = <int*>(zeros + chain)
    COUNT_BUCKETS.run(q, shares(q, deal.a), pack(deal, counts))
    run_scan(q, Scan(counts, <int*>t.ptr + 1, NULL, t.rows, t.base, False), zeros)
    FILL_BUCKETS.run(q, shares(q, deal.a), pack(deal, t, job.records))
    return sort_records(q, &job, payload.size)
