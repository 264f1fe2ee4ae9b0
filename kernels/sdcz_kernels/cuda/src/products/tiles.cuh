// Walks the entries of a CSR matrix, a block to each tile of cuts.cuh.
//
// Work: the block stages its entries in shared memory with coalesced loads, in one pass unless the tile is oversized.
//       A few lanes then walk each row; a warp, or the whole block, steps in for a long one.
// Bits: the order of every sum depends on the pattern alone. No block waits for another's work.
//
// An Action says what to do with the entries. It derives from Walker and has
//   Sum                       what a lane adds up (Sums<T, 0> for nothing)
//   stage(first, count)       load these entries; the whole block calls it
//   visit(row, k, live, sum)  take the k-th staged entry if `live`; without a branch, so that visits overlap
//   finish(row, sum)          once for each row and each of its `across` lanes
#pragma once
#include "dataflow.cuh"
#include "products/cuts.cuh"

template <typename T> constexpr int ITEMS = sizeof(T) > 4 ? PRODUCT_ITEMS : PRODUCT_NARROW_ITEMS;

template <typename T, int Count>
struct Sums {
    using Value = T;
    static constexpr int count = Count;
    T of[Count ? Count : 1];

    __device__ void add(const Sums& other) {
#pragma unroll
        for (int j = 0; j < Count; ++j) of[j] += other.of[j];
    }

    // Adds up the lanes that are a multiple of `least` apart, in each aligned group of `lanes`.
    __device__ void reduce(int least, int lanes) {
        for (int distance = least; distance < lanes; distance *= 2)
#pragma unroll
            for (int j = 0; j < Count; ++j) of[j] += shuffle_xor(of[j], distance);
    }
};

// What an Action is unless it says otherwise.
struct Walker {
    static constexpr int across = 1;  // adjacent lanes that visit the same entry, each with a sum of its own
    static constexpr int unroll = 4;
    static constexpr int most_for_lane = 32;
    static constexpr int most_for_warp = 0;  // 0 if the block never steps in
    static constexpr bool one_panel = false;

    __device__ bool wanted() const { return true; }
    __device__ void approach(int) {}  // before the staging, with the row that this thread will walk first
    __device__ void enter(int, int, int, int) {}  // before visits to a row, with its staged range and the staged count
    __device__ void conclude(int) {}  // after the walk of so many staged entries; the whole block calls it
};

struct RowSpan {
    int row, start, end;
};

template <typename Action>
struct Walk {
    using Sum = typename Action::Sum;
    static constexpr int ACROSS = Action::across, STAGE = PRODUCT_THREADS * ITEMS<typename Sum::Value>;
    static constexpr int JOINED = sizeof(Sum) > 8 ? 1 : 2;  // pieces that are loaded at once
    Action& action;
    const Tiling& tiling;
    int tile, panel;
    int2 opening, closing;  // the tile's cuts
    int first, last;        // the staged entries

    __device__ RowSpan span_of(unsigned row) const {
        if (row > closing.x || row >= action.job.a.rows) return {closing.x, closing.y, closing.y};
        return {int(row), row_start(action.job.a, row), row_start(action.job.a, row + 1)};
    }

    // Visits every `step`-th staged entry of a row, from the `nth` on.
    __device__ void visit(const RowSpan& span, int nth, int step, Sum& sum) {
        const int from = max(span.start, first) - first, to = min(span.end, last) - first;
        if (from < to) action.enter(span.row, from, to, last - first);
#pragma unroll 1
        for (int k = from + nth; k < to;)
#pragma unroll
            for (int i = 0; i < Action::unroll; ++i, k += step) action.visit(span.row, min(k, to - 1), k < to, sum);
    }

    // Of a row in several tiles, the last piece to arrive adds up all. True for that one. The pieces are cells
    // because a fence would empty the L1 cache.
    __device__ bool join(const RowSpan& span, Sum& sum) {
        using Piece = Cell<typename Sum::Value>;
        const int2 tiles = tiles_of(action.job.a, tiling, span.row, span.start, span.end);
        if (!tiling.cuts || tile < tiles.x || tile > tiles.y || tiles.y >= tiling.tiles) return false;  // bad pointers
        const auto part = [&](int at) { return int64(at) * tiling.parts + panel * ACROSS + threadIdx.x % ACROSS; };
        const auto piece = [&](int at) { return static_cast<Piece*>(tiling.pieces) + (2 * part(at) + (at == tiles.x)) * Sum::count; };
#pragma unroll
        for (int j = 0; j < Sum::count; ++j) piece(tile)[j].publish(sum.of[j]);
        if (atomicAdd(tiling.arrivals + part(tiles.x), 1u) + 1 != tiles.y - tiles.x) return false;
        sum = Sum{};
#pragma unroll 1
        for (int at = tiles.x; at <= tiles.y; at += JOINED) {
            Piece cells[JOINED * Sum::count];
            const Piece* sources[JOINED * Sum::count];
#pragma unroll
            for (int i = 0; i < JOINED * Sum::count; ++i) {
                cells[i] = Piece::expecting(i / Sum::count <= tiles.y - at);
                sources[i] = piece(at + i / Sum::count) + i % Sum::count;
            }
            // All are on their way, so the bound only guards against pointers that are out of order.
            for (int turn = 0; !poll_all(cells, sources) && turn < 1 << 16; ++turn) keep_waiting();
#pragma unroll
            for (int i = 0; i < JOINED * Sum::count; ++i) sum.of[i % Sum::count] += cells[i].value();
        }
        return true;
    }

    // Takes the sum of a row's staged entries.
    __device__ void settle(const RowSpan& span, Sum sum) {
        if constexpr (Sum::count > 0) {
            if ((span.start < first || span.end > last) && span.start < span.end) {
                __shared__ Sum carried[2][ACROSS];
                const int turn = (first - opening.y) / STAGE & 1;
                if (max(span.start, opening.y) < first) sum.add(carried[turn][threadIdx.x % ACROSS]);
                if (min(span.end, closing.y) > last) return void(carried[!turn][threadIdx.x % ACROSS] = sum);
                if ((span.start < opening.y || span.end > closing.y) && !join(span, sum)) return;
            }
            action.finish(span.row, sum);
        }
    }

    // Each row whose first lane has `wanted` set gets the whole warp's help.
    __device__ void by_warp(bool wanted, const RowSpan& own, Sum& sum) {
        for (unsigned rows = __ballot_sync(WARP, wanted); rows; rows &= rows - 1) {
            const int owner = __ffs(rows) - 1;
            Sum share{};
            visit({shuffle(own.row, owner), shuffle(own.start, owner), shuffle(own.end, owner)}, lane_id() / ACROSS,
                  32 / ACROSS, share);
            share.reduce(ACROSS, 32);
            if (lane_id() / ACROSS == owner / ACROSS) sum = share;
        }
    }

    __device__ void by_block(const RowSpan& span) {
        Sum sum{};
        visit(span, threadIdx.x / ACROSS, PRODUCT_THREADS / ACROSS, sum);
        if constexpr (Sum::count > 0) {
            __shared__ Sum of_warp[PRODUCT_THREADS / 32][ACROSS];
            sum.reduce(ACROSS, 32);
            __syncthreads();  // the row before may still be reading
            if (lane_id() < ACROSS) of_warp[threadIdx.x / 32][lane_id()] = sum;
            __syncthreads();
            if (threadIdx.x >= ACROSS) return;
#pragma unroll 1
            for (int warp = 1; warp < PRODUCT_THREADS / 32; ++warp) sum.add(of_warp[warp][threadIdx.x]);
            settle(span, sum);
        }
    }

    __device__ void pass() {
        constexpr int MOST = Action::most_for_warp;
        __shared__ RowSpan long_rows[MOST ? STAGE / MOST : 1];
        __shared__ int long_count;
        const int lanes = max(ACROSS, min(32, PRODUCT_THREADS >> min(32 - __clz(closing.x - opening.x), 31)));
        const int lane = threadIdx.x & (lanes - 1), bits = __ffs(lanes) - 1, along = lanes / ACROSS;
        const int batch = PRODUCT_THREADS >> bits, own = threadIdx.x >> bits;
        RowSpan next = span_of(unsigned(opening.x) + own);
        if (MOST && threadIdx.x == 0) long_count = 0;
        action.approach(min(next.row, action.job.a.rows - 1));
        if (first < last) action.stage(first, last - first);
        __syncthreads();
        if (!tiling.cuts) await_earlier();

        for (unsigned top = opening.x; top + own - (lane_id() >> bits) <= closing.x; top += batch) {
            const RowSpan span = next;
            next = span_of(top + batch + own);
            const int length = min(span.end, last) - max(span.start, first);
            const bool empty = span.start == span.end && span.row < closing.x && first == opening.y;
            const bool for_block = MOST && length > MOST;
            const bool for_warp = !for_block && lanes < 32 && length > Action::most_for_lane * along;
            if (for_block && lane == 0) long_rows[min(atomicAdd(&long_count, 1), STAGE / max(MOST, 1) - 1)] = span;
            Sum sum{};
            if (!for_block && !for_warp) visit(span, lane / ACROSS, along, sum);
            sum.reduce(ACROSS, lanes);
            by_warp(for_warp && lane == 0, span, sum);
            if (lane < ACROSS && !for_block && (length > 0 || empty)) settle(span, sum);
        }
        if constexpr (MOST > 0) {
            __syncthreads();
            for (int i = 0; i < min(long_count, STAGE / MOST); ++i) by_block(long_rows[i]);
        }
        action.conclude(last - first);
    }
};

// `Searches` if there are no cuts yet: for a small matrix, finding them here costs less than another launch.
template <typename Action, bool Searches>
__global__ void __launch_bounds__(PRODUCT_THREADS, Searches ? 2 : Action::blocks) walk_tiles(typename Action::Job job, Tiling tiling) {
    const int panels = Action::one_panel ? 1 : tiling.panels;
    const int tile = blockIdx.x / panels, panel = blockIdx.x % panels;
    Action action(job, panel);
    if (!Searches) await_earlier();
    if (!action.wanted()) return;
    Walk<Action> walk{action, tiling, tile, panel};
    if constexpr (Searches) {
        __shared__ int2 cuts[2];
        if (threadIdx.x < 64) {
            const int2 cut = find_cut<PRODUCT_PROBES>(job.a, tiling, tile + threadIdx.x / 32, 5);
            if (lane_id() == 0) cuts[threadIdx.x / 32] = cut;
        }
        __syncthreads();
        walk.opening = cuts[0], walk.closing = cuts[1];
    } else {
        walk.opening = tiling.cuts[tile], walk.closing = tiling.cuts[tile + 1];
    }
    for (walk.first = walk.opening.y;; walk.first = walk.last) {
        walk.last = walk.first + min(walk.STAGE, walk.closing.y - walk.first);
        walk.pass();
        if (walk.last == walk.closing.y) return;
        __syncthreads();  // the next pass overwrites the stage
    }
}
