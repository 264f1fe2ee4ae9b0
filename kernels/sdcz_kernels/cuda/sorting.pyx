# distutils: language = c++
"""Launchers of src/scan.cu and src/sort.cu. None of them waits."""

from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, cover, multiprocessors, pack
from sdcz_kernels.queues cimport Block

from sdcz_kernels.cuda.tuning import TUNING


cdef struct RadixPass:
    const int* keys
    const int* values
    int* counts
    int64_t count
    int segment
    int segments
    int shift
    int digits


cdef Kernel SCAN = Kernel("scan.cu", "scan_counts")
cdef Kernel COUNT_DIGITS = Kernel("sort.cu", "count_digits")
cdef Kernel PLACE_DIGITS = Kernel("sort.cu", "place_digits")
cdef Kernel KEY_OFFSETS = Kernel("sort.cu", "key_offsets")


cdef size_t chain_bytes(int64_t length) except? 1:
    """The size of the zeroed memory through which the blocks of a scan pass their sums."""
    if length <= TUNING.scan_single_block:
        return 0
    return 8 * (1 + ceil_div(length, TUNING.scan_threads * TUNING.SCAN_ITEMS))


cdef int run_scan(Queue q, Scan job, void* chain) except -1:
    """`chain` is NULL, or `chain_bytes` of zeros from a caller who had other memory to clear."""
    cdef size_t size = chain_bytes(job.length)
    cdef Block scratch
    if size == 0:
        warps = min(max(ceil_div(job.length, 32 * TUNING.SCAN_ITEMS), 1), 32)
        return SCAN.run(q, Shape(1, 32 * warps, 0), pack(job, <void*>NULL))
    if chain == NULL:
        scratch = q.scratch(size)
        chain = scratch.data
        q.fill(chain, 0, size)
    return SCAN.run(q, Shape(size // 8 - 1, TUNING.scan_threads, 0), pack(job, chain))


cdef int scan(Queue q, int* data, int64_t count) except -1:
    """Replace each element by the sum of those before it."""
    return run_scan(q, Scan(data, data, NULL, count, 0, False), NULL)


cdef int sort_positions(Queue q, const int* keys, int count, int largest, int* sorted_keys, int* order) except -1:
    """Sort keys of 0 to `largest`, stably: sorted_keys[i] = keys[order[i]]."""
    if count == 0:
        return 0
    cdef int bits = 1
    while bits < 31 and largest >> bits:
        bits += 1
    cdef int passes = ceil_div(bits, 8), width = ceil_div(bits, passes), left
    cdef int segment = TUNING.sort_least_segment
    while segment < TUNING.sort_most_segment and count // segment > 32 * multiprocessors(q):
        segment *= 2
    cdef RadixPass radix = RadixPass(keys, NULL, NULL, count, segment, ceil_div(count, segment), 0, 1 << width)
    cdef int64_t cells = <int64_t>radix.digits * radix.segments
    cdef Block scratch = q.scratch((cells + (2 * <int64_t>count if passes > 1 else 0)) * sizeof(int))
    cdef Shape shape = cover(<int64_t>32 * radix.segments)
    cdef int* to_keys
    cdef int* to_order
    radix.counts = <int*>scratch.data
    for left in range(passes - 1, -1, -1):  # the passes alternate so that the last one writes the results
        to_keys = radix.counts + cells if left % 2 else sorted_keys
        to_order = to_keys + count if left % 2 else order
        COUNT_DIGITS.run(q, shape, pack(radix))
        scan(q, radix.counts, cells)
        PLACE_DIGITS.run(q, shape, pack(radix, to_keys, to_order))
        radix.keys, radix.values, radix.shift = to_keys, to_order, radix.shift + width
    return 0


cdef int key_offsets(Queue q, const int* sorted_keys, int count, int limit, int* offsets) except -1:
    """Write the `limit` + 1 pointers that delimit the runs of the keys 0 to `limit` - 1."""
    return KEY_OFFSETS.run(q, cover(<int64_t>limit + 1), pack(sorted_keys, count, limit, offsets))
