// Exclusive prefix sums of counts, in one pass. A warp takes adjacent counts, 32 at a time.
#include "chain.cuh"

// Mirrors the struct in sorting.pxd.
struct Scan {
    const int* counts;  // taken as unsigned, so that a negative one spoils the total
    int* sums;          // may be `counts`, or null
    int* total;         // or null
    int64 length;
    int base;
    int closed;  // also write sums[length]
};

// With no chain, one block takes all. Nothing is written if `wanted` points to a 0.
__global__ void __launch_bounds__(1024) scan_counts(Scan job, Chain chain, const int* wanted) {
    admit_later(), await_earlier();
    if (wanted && !*wanted) return;
    const int tile = chain.words ? chain.draw() : 0, span = blockDim.x * SCAN_ITEMS;
    int64 top = int64(tile) * span, before = 0;
    do {
        const int64 own = top + threadIdx.x / 32 * 32 * SCAN_ITEMS + lane_id();
        unsigned items[SCAN_ITEMS];
        int64 sum = 0;
#pragma unroll
        for (int i = 0; i < SCAN_ITEMS; ++i) sum += items[i] = own + 32 * i < job.length ? job.counts[own + 32 * i] : 0;
        const Prefix<int64> warps = over_warps(group_sum(sum));
        if (chain.words) before = chain.before(tile, warps.total);
        unsigned running = job.base + before + warps.before;
#pragma unroll
        for (int i = 0; i < SCAN_ITEMS; ++i) {
            if (!job.sums || own - lane_id() + 32 * i >= job.length) break;
            const unsigned through = running + warp_prefix(items[i]);
            if (own + 32 * i < job.length) job.sums[own + 32 * i] = through - items[i];
            running = __shfl_sync(WARP, through, 31);
        }
        before += warps.total;
        top += span;
    } while (!chain.words && top < job.length);
    if (threadIdx.x || top < job.length) return;
    if (job.sums && job.closed) job.sums[job.length] = int(job.base + before);
    if (job.total) *job.total = as_count(before, job.base);
}
