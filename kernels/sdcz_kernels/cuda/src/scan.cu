// Exclusive prefix sums of ints, in place. A block of 256 threads takes `span` adjacent elements.
#include "warp.cuh"

constexpr int ITEMS = 8;

__global__ void span_sums(const int* data, int64 count, int span, int* sums) {
    const int64 first = int64(blockIdx.x) * span, last = min(first + span, count);
    int sum = 0;
#pragma unroll 8
    for (int64 i = first + threadIdx.x; i < last; i += 256) sum += data[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// `offsets` holds the sum of all before each span, or is null if there is only one.
__global__ void scan_spans(int* data, int64 count, int span, const int* offsets) {
    __shared__ int of_warp[8];
    const int64 first = int64(blockIdx.x) * span, last = min(first + span, count);
    int before = offsets ? offsets[blockIdx.x] : 0;
    for (int64 pass = first; pass < last; pass += 256 * ITEMS) {
        const int64 own = pass + threadIdx.x * ITEMS;
        int items[ITEMS], sum = 0;
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) sum += items[i] = own + i < last ? data[own + i] : 0;
        const int through = warp_prefix(sum);
        __syncthreads();  // the pass before may still be reading
        if (lane_id() == 31) of_warp[threadIdx.x / 32] = through;
        __syncthreads();
        int running = before + through - sum;
        for (int warp = 0; warp < 8; ++warp) {
            if (warp < threadIdx.x / 32) running += of_warp[warp];
            before += of_warp[warp];
        }
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) {
            if (own + i < last) data[own + i] = running;
            running += items[i];
        }
    }
}
