// Spreads the entries of a CSR matrix evenly over the device, with no analysis and no trust in the caller's nnz.
//
// Work: a block takes a tile of adjacent rows and stages their entries in shared memory, a pass at a time, with
//       coalesced loads. A few lanes then walk each row; a warp, or the whole block, steps in for a long one.
//       A tile with more entries than a chunk is heavy. `light_tiles` only notes which chunk boundaries it covers,
//       and a second launch, `heavy_chunks`, gives each chunk of it a block.
// Bits: the order of every sum depends on the pattern alone. No block waits for another.
//
// An Action says what to do with the entries. It has
//   Sum                       what a row adds up (Sums<T, 0> for nothing)
//   stage(first, count)       load these entries; the whole block calls it
//   visit(row, k, sum)        take the k-th staged entry
//   finish(row, sum)          once for each row
#pragma once
#include "views.cuh"
#include "warp.cuh"

constexpr int PASS = PRODUCT_THREADS * PRODUCT_ITEMS;

// Mirrors the struct in products.pyx.
struct Tiling {
    int* heavy_tile;     // by chunk: the heavy tile that holds its first entry, or -1
    unsigned* arrivals;  // by chunk and panel: finished pieces of the row that first crosses into it
    void* pieces;        // by chunk and panel: the sums of the two rows that cross its ends
    int rows;            // to a tile
    int lane_bits;       // 2^lane_bits lanes walk a row
    int panels;          // groups of dense columns, each with blocks of its own
    int chunk;           // the least entries to a chunk
    int chunks;          // 0 if no tile is to count as heavy
};

template <typename T, int Count>
struct Sums {
    static constexpr int count = Count;
    T of[Count ? Count : 1];

    template <typename Reduce>
    __device__ void reduce(Reduce total) {
#pragma unroll
        for (int j = 0; j < Count; ++j) of[j] = total(of[j]);
    }

    __device__ void add(const Sums& other) {
#pragma unroll
        for (int j = 0; j < Count; ++j) of[j] += other.of[j];
    }
};

// One tile as one thread sees it. Positions count from 0.
struct Tile {
    int first, last;  // the tile's entries
    int start, end;   // those of this thread's row
    int row;
    bool leads;  // this thread is the first lane of a row that exists

    template <typename T>
    __device__ Tile(const Csr<T>& a, const Tiling& tiling, int index) {
        const int top = index * tiling.rows, count = min(tiling.rows, a.rows - top);
        const int own = threadIdx.x >> tiling.lane_bits;
        row = top + min(own, count);
        leads = own < count && (own << tiling.lane_bits) == threadIdx.x;
        first = a.ptr[top] - a.base;
        last = min(int64(a.ptr[top + count] - a.base), a.capacity);
        start = a.ptr[row] - a.base;
        end = a.ptr[top + min(own + 1, count)] - a.base;
    }
};

// Chunks grow if the matrix has more entries than the caller said.
template <typename T>
__device__ inline int chunk_size(const Csr<T>& a, const Tiling& tiling) {
    const int nnz = a.ptr[a.rows] - a.base;
    return nnz <= int64(tiling.chunk) * tiling.chunks ? tiling.chunk : (nnz - 1) / tiling.chunks + 1;
}

// Each lane that has `wanted` set gets the whole warp's help with the staged entries [from, to) of its row.
template <typename Action>
__device__ inline void walk_by_warp(Action& action, bool wanted, int row, int from, int to, typename Action::Sum& sum) {
    for (unsigned rows = __ballot_sync(WARP, wanted); rows; rows &= rows - 1) {
        const int owner = __ffs(rows) - 1, its_row = shuffle(row, owner), its_end = shuffle(to, owner);
        typename Action::Sum share{};
        for (int k = shuffle(from, owner) + lane_id(); k < its_end; k += 32) action.visit(its_row, k, share);
        share.reduce([](auto part) { return group_sum(part); });
        if (lane_id() == owner) sum.add(share);
    }
}

// The same with the whole block's help. Called only if some thread wants it.
template <typename Action>
__device__ inline void walk_by_block(Action& action, bool wanted, int row, int from, int to, typename Action::Sum& sum) {
    __shared__ int owner, its_row, its_start, its_end;
    do {
        if (wanted) atomicExch(&owner, int(threadIdx.x));
        __syncthreads();
        const bool mine = owner == threadIdx.x;
        if (mine) its_row = row, its_start = from, its_end = to, wanted = false;
        __syncthreads();
        typename Action::Sum share{};
        for (int k = its_start + threadIdx.x; k < its_end; k += PRODUCT_THREADS) action.visit(its_row, k, share);
        share.reduce([](auto part) { return block_sum(part); });
        if (mine) sum.add(share);
    } while (__syncthreads_or(wanted));
}

// The sum of this thread's row over the entries [first, last) of the tile, in the row's first lane.
template <typename Action>
__device__ inline typename Action::Sum walk(Action& action, const Tile& tile, int lanes, int first, int last) {
    typename Action::Sum sum{};
    while (first < last) {
        const int count = min(PASS, last - first);
        action.stage(first, count);
        const int from = max(tile.start - first, 0), to = min(tile.end - first, count);
        const bool for_block = to - from > Action::most_for_warp;
        const bool for_warp = !for_block && lanes < 32 && to - from > Action::most_for_lane * lanes;
        if (__syncthreads_or(for_block)) walk_by_block(action, for_block && tile.leads, tile.row, from, to, sum);
        if (!for_block && !for_warp)
            for (int k = from + (threadIdx.x & (lanes - 1)); k < to; k += lanes) action.visit(tile.row, k, sum);
        walk_by_warp(action, for_warp && tile.leads, tile.row, from, to, sum);
        first += count;
        if (first < last) __syncthreads();  // the next pass overwrites the stage
    }
    sum.reduce([=](auto part) { return group_sum(part, lanes); });
    return sum;
}

template <typename Action>
__global__ void __launch_bounds__(PRODUCT_THREADS, Action::blocks) light_tiles(typename Action::Job job, Tiling tiling) {
    const int panels = Action::one_panel ? 1 : tiling.panels;
    const int index = blockIdx.x / panels, panel = blockIdx.x % panels;
    const Tile tile(job.a, tiling, index);
    const int chunk = tiling.chunks ? chunk_size(job.a, tiling) : 0x7fffffff;
    const bool heavy = tile.last - tile.first > chunk;
    Action action(job, panel);
    const auto sum = walk(action, tile, 1 << tiling.lane_bits, tile.first, heavy ? tile.first : tile.last);
    if (tile.leads && (!heavy || tile.start == tile.end)) action.finish(tile.row, sum);
    if (!tiling.chunks || threadIdx.x >= 32) return;
    const int stop = min((unsigned(tile.last) + chunk - 1) / chunk, unsigned(tiling.chunks));
    for (unsigned c = (unsigned(tile.first) + chunk - 1) / chunk + threadIdx.x; c < stop; c += 32) {
        if (panel == 0) tiling.heavy_tile[c] = heavy ? index : -1;
        if (heavy) tiling.arrivals[int64(c) * panels + panel] = 0;
    }
}

// Finishes a row from its piece in chunk `c`. Of a row in several chunks, the last piece to arrive adds up all.
template <typename Action>
__device__ inline void join(Action& action, const Tiling& tiling, const Tile& tile, int chunk, int c, int panel,
                            typename Action::Sum sum) {
    using Sum = typename Action::Sum;
    const int head = tile.start / chunk, tail = (min(tile.end, tile.last) - 1) / chunk;
    if (head < tail) {
        const auto piece = [&](int at) {
            return static_cast<Sum*>(tiling.pieces) + (int64(at) * tiling.panels + panel) * 2 + (at == head);
        };
        *piece(c) = sum;
        __threadfence();  // the piece before the count
        if (atomicAdd(tiling.arrivals + int64(head + 1) * tiling.panels + panel, 1u) != tail - head) return;
        __threadfence();  // the count before the other pieces
        sum = Sum{};
        for (int at = head; at <= tail; ++at) sum.add(*piece(at));
    }
    action.finish(tile.row, sum);
}

template <typename Action>
__global__ void __launch_bounds__(PRODUCT_THREADS, Action::blocks) heavy_chunks(typename Action::Job job, Tiling tiling) {
    const int panel = blockIdx.x % tiling.panels, stride = gridDim.x / tiling.panels, own = blockIdx.x / tiling.panels;
    const int chunk = chunk_size(job.a, tiling);
    const int nnz = min(int64(job.a.ptr[job.a.rows] - job.a.base), job.a.capacity);
    const auto heavy_at = [&](int64 c) { return c * chunk < nnz ? tiling.heavy_tile[c] : -1; };

    bool any = false;  // most matrices have no heavy tile, which one round of loads shows
    for (int64 c = own + int64(threadIdx.x / 2) * stride; c < tiling.chunks; c += PRODUCT_THREADS / 2 * stride)
        any |= heavy_at(c + threadIdx.x % 2) >= 0;
    if (!__syncthreads_or(any)) return;

    Action action(job, panel);
    for (int c = own; c < tiling.chunks; c += stride) {
        // A heavy tile is longer than a chunk, so it holds the first entry of this chunk or of the next.
        const int opening = heavy_at(c), closing = heavy_at(c + 1);
#pragma unroll 1
        for (int side = 0; side < 2; ++side) {
            const int index = side ? closing : opening;
            if (index < 0 || (side && closing == opening)) continue;
            const Tile tile(job.a, tiling, index);
            const int first = max(int64(tile.first), int64(c) * chunk), last = min(int64(tile.last), int64(c + 1) * chunk);
            __syncthreads();  // the walk before may still be reading the stage
            const auto sum = walk(action, tile, 1 << tiling.lane_bits, first, last);
            if (Action::Sum::count && tile.leads && max(tile.start, first) < min(tile.end, last))
                join(action, tiling, tile, chunk, c, panel, sum);
        }
    }
}
