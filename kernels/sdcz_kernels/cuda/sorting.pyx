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


cdef Kernel SPAN_SUMS = Kernel("scan.cu", "span_sums")
cdef Kernel SCAN_SPANS = Kernel("scan.cu", "scan_spans")
cdef Kernel COUNT_DIGITS = Kernel("sort.cu", "count_digits")
cdef Kernel PLACE_DIGITS = Kernel("sort.cu", "place_digits")
cdef Kernel KEY_OFFSETS = Kernel("sort.cu", "key_offsets")


cdef int scan(Queue q, int* data, int64_t count) except -1:
    """Replace each element by the sum of those before it."""
    cdef int span = 2048
    if count <= max(TUNING.scan_single_block, span):
        return SCAN_SPANS.run(q, Shape(1, 256, 0), pack(data, count, <int>count, <void*>NULL))
    cdef Shape shape = Shape(ceil_div(count, span), 256, 0)
    cdef Block sums = q.scratch(shape.blocks * sizeof(int))
    SPAN_SUMS.run(q, shape, pack(data, count, span, sums.data))
    scan(q, <int*>sums.data, shape.blocks)
    return SCAN_SPANS.run(q, shape, pack(data, count, span, sums.data))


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
