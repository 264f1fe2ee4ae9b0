// Builds the Layout of slots.cuh from the rows in level order, which are packed in independent groups.
#include "slots.cuh"

constexpr int GROUP = 256;

// A warp packs one group. offsets[at] = the row's first slot within the group; warps[group] = how many that fills.
__global__ void pack_rows(Triangle t, const int* order, int* offsets, int* warps) {
    const int64 group = thread_id() / 32, top = group * GROUP + lane_id();
    if (group * GROUP >= t.rows) return;
    int lanes[GROUP / 32], used = 0;
#pragma unroll
    for (int i = 0; i < GROUP / 32; ++i) lanes[i] = top + 32 * i < t.rows ? lanes_for(t.strict(order[top + 32 * i])) : 0;
#pragma unroll
    for (int i = 0; i < GROUP / 32; ++i) {
        int start = used + warp_prefix(lanes[i]) - lanes[i];
        // The first row that would straddle two warps moves up, and all after it with it.
        while (const unsigned straddling = __ballot_sync(WARP, start % 32 + lanes[i] > 32)) {
            const int owner = __ffs(straddling) - 1, gap = 32 - shuffle(start, owner) % 32;
            if (lane_id() >= owner) start += gap;
        }
        if (lanes[i]) offsets[top + 32 * i] = start;
        used = shuffle(start + lanes[i], 31);
    }
    if (lane_id() == 0) warps[group] = (used + 31) / 32;
}

// `warps` has been scanned.
__global__ void number_rows(const int* order, int rows, const int* warps, int* offsets, int* slot_of) {
    const int64 at = thread_id();
    if (at < rows) slot_of[order[at]] = offsets[at] += 32 * warps[at / GROUP];
}

// `threads` threads, a power of two, fill the slots of a row.
__global__ void fill_slots(Triangle t, const int* order, const int* offsets, int threads, Layout layout) {
    const int64 at = thread_id() >> (__ffs(threads) - 1);
    if (at >= t.rows) return;
    const int row = order[at];
    const int2 all = t.strict(row), entries = seated(all, t.lower), split = t.split[row];
    const int lanes = lanes_for(all), diagonal = split.x < split.y ? t.in_values(split.x) : -1;
    for (int rank = threadIdx.x & (threads - 1); rank < lanes; rank += threads) {
        const int slot = offsets[at] + rank, first = entries.x + rank * SLOT_ENTRIES;
        Four awaited, sources;
#pragma unroll
        for (int i = 0; i < SLOT_ENTRIES; ++i) {
            awaited.of[i] = i < entries.y - first ? layout.slot_of[t.ind[first + i]] : -1;
            sources.of[i] = i < entries.y - first ? t.in_values(first + i) : -1;
        }
        layout.slots[slot] = {row, first, diagonal, (unsigned char)rank, (unsigned char)lanes, all.y - all.x > WARP_ENTRIES};
        layout.awaited[slot] = awaited;
        if (layout.sources) layout.sources[slot] = sources;
    }
}
