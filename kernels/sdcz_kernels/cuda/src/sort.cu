// One pass of a stable radix sort of (key, value) pairs, and what is built from sorted keys.
//
// Work: a warp takes a segment of adjacent keys. `counts`, by digit and then segment, is scanned between the kernels.
#include "warp.cuh"

// Mirrors the struct in sorting.pyx.
struct RadixPass {
    const int* keys;
    const int* values;  // null stands for 0, 1, 2, ...
    int* counts;
    int64 count;
    int segment, segments, shift, digits;

    __device__ int digit(int key) const { return (key >> shift) & (digits - 1); }
};

__global__ void count_digits(RadixPass pass) {
    __shared__ int of_warp[8][256];
    int* counts = of_warp[threadIdx.x / 32];
    const int64 own = thread_id() / 32, first = own * pass.segment, last = min(first + pass.segment, pass.count);
    if (own >= pass.segments) return;
    for (int d = lane_id(); d < pass.digits; d += 32) counts[d] = 0;
    __syncwarp();
#pragma unroll 8
    for (int64 k = first + lane_id(); k < last; k += 32) atomicAdd(counts + pass.digit(pass.keys[k]), 1);
    __syncwarp();
    for (int d = lane_id(); d < pass.digits; d += 32) pass.counts[int64(d) * pass.segments + own] = counts[d];
}

__global__ void place_digits(RadixPass pass, int* keys, int* values) {
    constexpr int BATCH = 8;
    __shared__ int of_warp[8][256];
    int* next = of_warp[threadIdx.x / 32];
    const int64 own = thread_id() / 32, first = own * pass.segment, last = min(first + pass.segment, pass.count);
    if (own >= pass.segments) return;
    for (int d = lane_id(); d < pass.digits; d += 32) next[d] = pass.counts[int64(d) * pass.segments + own];
    for (int64 batch = first + lane_id(); batch - lane_id() < last; batch += 32 * BATCH) {
        int key[BATCH] = {}, value[BATCH] = {};
#pragma unroll
        for (int i = 0; i < BATCH; ++i) {
            const int64 k = batch + 32 * i;
            if (k < last) key[i] = pass.keys[k], value[i] = pass.values ? pass.values[k] : int(k);
        }
#pragma unroll
        for (int i = 0; i < BATCH; ++i) {
            const int digit = batch + 32 * i < last ? pass.digit(key[i]) : -1;
            const unsigned peers = __match_any_sync(WARP, digit);
            const int rank = __popc(peers & ((1u << lane_id()) - 1));
            __syncwarp();  // the cursors were last written by other lanes
            const int to = digit < 0 ? 0 : next[digit] + rank;
            __syncwarp();  // all have read them
            if (digit < 0) continue;
            if (rank == 0) next[digit] = to + __popc(peers);
            keys[to] = key[i], values[to] = value[i];
        }
    }
}

// offsets[key] = how many of the sorted keys are less than it, for every key up to and with `limit`.
__global__ void key_offsets(const int* keys, int count, int limit, int* offsets) {
    if (thread_id() <= limit) offsets[thread_id()] = lower_bound(keys, 0, count, int(thread_id()));
}
