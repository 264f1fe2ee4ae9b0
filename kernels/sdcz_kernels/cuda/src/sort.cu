// One pass of a stable radix sort of a matrix's entries by their indices, and the pointers of the sorted result.
//
// Work: a block takes a tile of adjacent entries. `counts`, by digit and then tile, is scanned between the kernels.
//       The tile is sorted in shared memory, so each digit's entries are written side by side. Values of up to
//       8 bytes travel with their keys, since gathering them afterwards would cost a trip to memory for each.
#include "chain.cuh"
#include "convert/entries.cuh"

constexpr int DIGITS = 256;

// Mirror the structs in sorting.pxd and sorting.pyx. `radix_sort` there says what the fields mean.
template <typename Word>
struct Listing {
    int* keys;
    int* tags;
    Word* words;
    const Complex<double>* wide;
    int* key_counts;
};

template <typename Matrix>
__device__ inline int entries_of(const Matrix& a) { return a.ptr ? stored_entries(a) : a.capacity; }

template <typename Word>
struct RadixPass {
    Csr<Word> a;
    const int* tags;
    int* top_rows;  // of each tile's first entry, and of the very last
    int* counts;
    const int* wanted;
    int tag_base, tile, shift, bits;

    __device__ bool tags_rows() const { return !tags && a.ptr; }
    __device__ int digit(int key) const { return (unsigned(key) - a.base) >> shift & ((1 << bits) - 1); }
    __device__ int& count(int digit) const { return counts[int64(digit) * gridDim.x + blockIdx.x]; }
    __device__ int first() const { return blockIdx.x * tile; }
    __device__ int length() const { return wanted && !*wanted ? 0 : min(tile, entries_of(a) - first()); }
};

// Also clears the chain of the scan that follows.
__global__ void __launch_bounds__(DIGITS) count_digits(RadixPass<void> pass, uint64* chain, int64 chain_words) {
    __shared__ int counts[DIGITS];
    admit_later(), await_earlier();
    const int* keys = pass.a.ind + pass.first();
    const int length = pass.length();
    counts[threadIdx.x] = 0;
    if (thread_id() < chain_words) chain[thread_id()] = 0;
    if (pass.wanted && !*pass.wanted) return;
    __syncthreads();
    for (int batch = threadIdx.x; batch < length; batch += 8 * DIGITS) {
        int own[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) own[i] = batch + DIGITS * i < length ? keys[batch + DIGITS * i] : 0;
#pragma unroll
        for (int i = 0; i < 8; ++i)
            if (batch + DIGITS * i < length) atomicAdd(counts + pass.digit(own[i]), 1);
    }
    __syncthreads();
    if (threadIdx.x < 1 << pass.bits) pass.count(threadIdx.x) = counts[threadIdx.x];
    const int side = threadIdx.x / 32;
    if (!pass.tags_rows() || length <= 0 || side > (pass.first() + length == entries_of(pass.a))) return;
    const int row = row_holding(pass.a, pass.first() + side * (length - 1));
    if (lane_id() == 0) pass.top_rows[blockIdx.x + side] = row;
}

// The lanes that have the same digit. This is quicker than a match where most digits differ.
__device__ inline unsigned lanes_alike(int digit) {
    unsigned lanes = WARP;
#pragma unroll
    for (int bit = 1; bit < DIGITS; bit *= 2) {
        const unsigned set = __ballot_sync(WARP, digit & bit);
        lanes &= digit & bit ? set : ~set;
    }
    return lanes;
}

// Adds the length of each run of equal keys in the warp to that key's count, unless the key is `limit` or more.
__device__ inline void count_runs(int* counts, unsigned key, unsigned limit) {
    const unsigned below = __shfl_up_sync(WARP, key, 1), firsts = __ballot_sync(WARP, lane_id() == 0 || key != below) >> lane_id();
    if (firsts & 1 && key < limit) atomicAdd(counts + key, firsts > 1 ? __ffs(firsts >> 1) : 32 - lane_id());
}

template <typename Word>
__global__ void __launch_bounds__(RADIX_THREADS, RADIX_BLOCKS) place_digits(RadixPass<Word> pass, Listing<Word> target) {
    constexpr int ITEMS = RADIX_ITEMS, WARPS = RADIX_THREADS / 32;
    using Tile = Entries<ITEMS, RADIX_THREADS>;
    __shared__ __align__(16) char staged[Tile::SIZE * 8];
    __shared__ unsigned short of_warp[WARPS][DIGITS];
    __shared__ int shifts[DIGITS];  // from a digit's place in the tile to that in the result
    admit_later(), await_earlier();
    const Tile tile{pass.first(), pass.length()};
    if (tile.count <= 0) return;

    int keys[ITEMS], tags[ITEMS], slots[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) keys[i] = tile.has(i) ? pass.a.ind[tile.at(i)] : pass.a.base - 1;  // which goes last
    const int start = threadIdx.x < 1 << pass.bits ? pass.count(threadIdx.x) : 0;
    if (pass.tags_rows()) tile.find_rows(pass.a, pass.top_rows[blockIdx.x], pass.top_rows[blockIdx.x + 1], tags);
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        if (!pass.tags) tags[i] = pass.tag_base + (pass.a.ptr ? tags[i] : tile.at(i));
        else if (tile.has(i)) tags[i] = pass.tags[tile.at(i)];
    }
    Word words[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i)
        if (target.words && tile.has(i)) words[i] = word_at(pass.a, tile.at(i));

    unsigned short* seen = of_warp[threadIdx.x / 32];
    for (int digit = lane_id(); digit < DIGITS; digit += 32) seen[digit] = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        const int digit = pass.digit(keys[i]);
        const unsigned alike = lanes_alike(digit);
        __syncwarp();  // the count was last written by another lane
        slots[i] = seen[digit] + __popc(alike & ((1u << lane_id()) - 1));
        __syncwarp();  // all have read it
        if (alike >> lane_id() == 1) seen[digit] = slots[i] + 1;
    }
    __syncthreads();
    int count = 0;
    for (int warp = 0; threadIdx.x < DIGITS && warp < WARPS; ++warp) count += of_warp[warp][threadIdx.x];
    int before = over_threads(count).before;
    if (threadIdx.x < DIGITS) {
        shifts[threadIdx.x] = start - before;
        for (int warp = 0; warp < WARPS; ++warp) {
            const int own = of_warp[warp][threadIdx.x];
            of_warp[warp][threadIdx.x] = before, before += own;
        }
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        slots[i] += seen[pass.digit(keys[i])];
        reinterpret_cast<int2*>(staged)[slots[i]] = make_int2(keys[i], tags[i]);
    }
    __syncthreads();
    int places[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        const int2 pair = reinterpret_cast<int2*>(staged)[tile.local(i)];
        places[i] = shifts[pass.digit(pair.x)] + tile.local(i);
        if (tile.has(i)) target.tags[places[i]] = pair.y;
        if (target.key_counts) count_runs(target.key_counts, unsigned(pair.x) - pass.a.base, pass.a.cols);
        else if (tile.has(i)) target.keys[places[i]] = pair.x;
    }
    if (!target.words) return;
    __syncthreads();  // all have read the pairs
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) reinterpret_cast<Word*>(staged)[slots[i]] = words[i];
    __syncthreads();
    write_words<ITEMS>(target.words, target.wide, [&](int i) { return tile.has(i) ? places[i] : -1; },
                       [&](int i) { return reinterpret_cast<Word*>(staged)[tile.local(i)]; });
}

// The offsets of a block's rows, which start at `top` and whose indices lie from `first` up to `last`.
__device__ inline void read_offsets(const Csr<void>& a, unsigned top, int first, int last, int (&counts)[OFFSET_ITEMS]) {
    constexpr int ROWS = 256 * OFFSET_ITEMS, BATCH = 8;
    __shared__ int offsets[ROWS];
    const auto row_of = [&](int64 k) { return k < first ? -1 : int(min(unsigned(a.ind[k]) - a.base - top, ROWS - 1u)); };
    for (int row = threadIdx.x; row < ROWS; row += 256) offsets[row] = last;
    __syncthreads();
    for (int64 batch = int64(first) + threadIdx.x; batch < last; batch += 256 * BATCH) {
        int2 rows[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; ++i) {
            const int64 k = min(batch + 256 * i, int64(last) - 1);
            rows[i] = make_int2(row_of(k - 1), row_of(k));
        }
#pragma unroll
        for (int i = 0; i < BATCH; ++i)
            for (int row = rows[i].x + 1; row <= rows[i].y && batch + 256 * i < last; ++row) offsets[row] = batch + 256 * i;
    }
    __syncthreads();
    for (int i = 0; i < OFFSET_ITEMS; ++i) counts[i] = offsets[threadIdx.x + 256 * i];
}

// t.ptr[r] = t.base + how many of the sorted indices of `a` are less than r. A block first narrows the search,
// and then reads through what is left if that is no more than `most_read` indices.
__global__ void __launch_bounds__(256) key_offsets(Csr<void> a, Result<void> t, int most_read) {
    __shared__ int ends[2];
    const int64 top = blockIdx.x * 256ll * OFFSET_ITEMS;
    const auto less = [&](int count, unsigned row) { return unsigned(a.ind[count - 1]) - a.base < row; };
    if (threadIdx.x < 64) {
        const unsigned row = top + threadIdx.x / 32 * 256 * OFFSET_ITEMS;
        const int count = SearchByWarp()(entries_of(a) + 1u, [&](int n) { return less(n, row); });
        if (lane_id() == 0) ends[threadIdx.x / 32] = count;
    }
    __syncthreads();
    int counts[OFFSET_ITEMS];
    if (ends[1] - ends[0] <= most_read) {
        read_offsets(a, top, ends[0], ends[1], counts);
    } else {
        for (int& count : counts) count = ends[0];
        for (unsigned left = max(ends[1] - ends[0], 0) + 1u; left > 1; left -= left / 2) {
#pragma unroll
            for (int i = 0; i < OFFSET_ITEMS; ++i)
                if (less(counts[i] + left / 2, top + threadIdx.x + 256 * i)) counts[i] += left / 2;
        }
    }
#pragma unroll
    for (int i = 0; i < OFFSET_ITEMS; ++i)
        if (top + threadIdx.x + 256 * i <= t.rows) t.ptr[top + threadIdx.x + 256 * i] = t.base + counts[i];
}
