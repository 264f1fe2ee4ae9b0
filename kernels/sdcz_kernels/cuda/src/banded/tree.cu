// Solves band systems of any order in parallel, by merging segments in a binary tree (see segments.cuh).
//
// Work:     a thread reduces a chunk of rows in registers, and the block merges its threads' segments in pairs. Systems
//           that fit a block, several if they are short, are read once and solved there. A longer one is cut into
//           tiles: one launch reduces each to a segment, `over_tiles` solves for their ends in the same way, and a
//           last launch repeats the elimination and substitutes. Repeating it is cheaper than storing the factors.
// Progress: no block waits for another.
// Bits:     the same on every run.
#include "banded/segments.cuh"
#include "sizes.cuh"
#include "warp.cuh"

template <typename Method> constexpr int THREADS = BANDED_THREADS / Method::reach;

// A segment on the way up the tree, and its ends on the way down.
template <typename Method>
union __align__(8) Node {
    typename Method::Segment segment;
    Ends<typename Method::Joint> ends;
};

// Mirrors the struct in banded.pyx.
template <typename Method>
struct Level {
    Node<Method>* roots;  // by system and tile; null if there is one tile
    int count;            // of systems
    int groups;           // of systems that share a block
    int tiles;
    int lane_bits;   // 2^lane_bits threads take a tile
    int descending;  // the ends of every tile are known, or can be found in it

    // Descending starts where ascending stopped, which is still in the L2 cache.
    __device__ unsigned block() const { return descending ? gridDim.x - 1 - blockIdx.x : blockIdx.x; }
    __device__ unsigned tile() const { return block() / groups; }
    __device__ unsigned first_system() const { return block() % groups * (THREADS<Method> >> lane_bits); }
};

// Merges the threads' segments and, if descending, returns this thread's ends. Thread t in [n, 2n) makes the merge of
// nodes t - n and t, so the busy threads are adjacent and each keeps its one set of pivots in registers.
template <typename Method>
__device__ inline Ends<typename Method::Joint> climb(const Level<Method>& level, bool descending,
                                                     const typename Method::Segment& own) {
    __shared__ Node<Method> nodes[THREADS<Method>];
    const int t = threadIdx.x, systems = THREADS<Method> >> level.lane_bits;
    const int leaf = (t >> level.lane_bits) + systems * int(uint64(__brev(t)) >> (32 - level.lane_bits));
    typename Method::Pivots pivots{};
    nodes[leaf].segment = own;
    __syncthreads();
#pragma unroll 1
    for (int n = THREADS<Method> / 2; n >= systems; n /= 2) {
        if (n <= t && t < 2 * n) nodes[t - n].segment = pivots.merge(nodes[t - n].segment, nodes[t].segment);
        __syncthreads();
    }
    if (t < systems) {
        const int64 root = int64(level.first_system() + t) * level.tiles + level.tile();
        if (!descending) level.roots[root].segment = nodes[t].segment;
        else nodes[t].ends = level.roots ? level.roots[root].ends : Method::ends(nodes[t].segment);
    }
    if (!descending) return {};
    __syncthreads();
#pragma unroll 1
    for (int n = systems; n < THREADS<Method>; n *= 2) {
        if (n <= t && t < 2 * n) {
            const auto ends = nodes[t - n].ends;
            const auto middle = pivots.joint(ends);
            nodes[t - n].ends.right = middle;
            nodes[t].ends = {middle, ends.right};
        }
        __syncthreads();
    }
    return nodes[leaf].ends;
}

// Turns items that lie 32 apart in the warp's rows into a thread's adjacent ones, or back.
template <bool Back, typename T>
__device__ inline void regroup(T (&items)[CHUNK<T>], T* stage) {
    stage += threadIdx.x / 32 * 32 * (CHUNK<T> + 1);
    const auto spread = [&](int k) -> T& { return stage[(k * 32 + lane_id()) + (k * 32 + lane_id()) / CHUNK<T>]; };
    const auto adjacent = [&](int k) -> T& { return stage[lane_id() * (CHUNK<T> + 1) + k]; };
    __syncwarp();  // the call before may still be reading
#pragma unroll
    for (int k = 0; k < CHUNK<T>; ++k) (Back ? adjacent(k) : spread(k)) = items[k];
    __syncwarp();
#pragma unroll
    for (int k = 0; k < CHUNK<T>; ++k) items[k] = Back ? spread(k) : adjacent(k);
}

// Calls visit(k, system, row) for the items that this thread loads and stores. Past the last system, row is too large.
template <typename Method, typename Visit>
__device__ inline void for_each_item(const Level<Method>& level, Visit visit) {
    constexpr unsigned N = CHUNK<typename Method::Value>;
    const unsigned span = N << level.lane_bits, top = level.tile() * span, first = level.first_system();
#pragma unroll
    for (int k = 0; k < N; ++k) {
        const unsigned at = (threadIdx.x / 32 * N + k) * 32 + lane_id(), system = first + (at / N >> level.lane_bits);
        visit(k, system, system < level.count ? top + (at & (span - 1)) : 1u << 31);
    }
}

// Only descending keeps the pivots, so only then do they need registers.
template <typename Method, bool Descending, typename T = typename Method::Value>
constexpr int RESIDENT = Method::reach > 1                  ? 1
                         : !Method::upper_lag && Descending ? by_size<T>(BANDED_PIVOTED_4, BANDED_PIVOTED_8, BANDED_PIVOTED_16)
                                                            : by_size<T>(BANDED_BLOCKS_4, BANDED_BLOCKS_8, BANDED_BLOCKS_16);

template <typename Method, bool Descending>
__global__ void __launch_bounds__(THREADS<Method>, RESIDENT<Method, Descending>)
over_rows(Bands<typename Method::Value> a, Level<Method> level) {
    using T = typename Method::Value;
    constexpr int REACH = Method::reach, SIDE = 2 * REACH + 1;
    __shared__ T stage[THREADS<Method> * (CHUNK<T> + 1)];
    const unsigned order = a.rows;
    T rows[SIDE + 1][CHUNK<T>];
    for_each_item(level, [&](int k, unsigned system, unsigned row) {
        const int64 down = uint64(row) * unsigned(a.row_stride), at = down + uint64(system) * unsigned(a.band_stride);
#pragma unroll
        for (int j = 0; j < SIDE; ++j) {
            const int lag = j > REACH ? Method::upper_lag : 0;
            const bool inside = row < order && (lag ? row - lag : row + j - REACH) < order;
            rows[j][k] = inside ? a.diagonals[j][at - lag * a.row_stride] : make<T>(j == REACH);
        }
        rows[SIDE][k] = row < order ? a.x[down + uint64(system) * unsigned(a.x_stride)] : T{};
    });
#pragma unroll
    for (int j = 0; j <= SIDE; ++j) regroup<false>(rows[j], stage);

    typename Method::Chunk chunk;
    const auto ends = climb(level, Descending, chunk.reduce(rows));
    if (!Descending) return;
    T x[CHUNK<T>];
    chunk.solve(ends, x);
    regroup<true>(x, stage);
    for_each_item(level, [&](int k, unsigned system, unsigned row) {
        if (row < order) a.x[uint64(row) * unsigned(a.row_stride) + uint64(system) * unsigned(a.x_stride)] = x[k];
    });
}

// The same for the `width` roots that each system has on the level below, a thread to each.
template <typename Method>
__global__ void __launch_bounds__(THREADS<Method>) over_tiles(Node<Method>* below, int width, Level<Method> level) {
    const unsigned system = level.first_system() + (threadIdx.x >> level.lane_bits);
    const unsigned at = (level.tile() << level.lane_bits) + (threadIdx.x & ((1 << level.lane_bits) - 1));
    Node<Method>* own = system < level.count && at < width ? below + int64(system) * width + at : nullptr;
    const auto ends = climb(level, level.descending, own ? own->segment : Method::padding());
    if (own && level.descending) own->ends = ends;
}
