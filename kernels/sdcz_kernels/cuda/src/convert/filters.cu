// Counts and copies the elements that a rule keeps, and selects one by rank. Nothing here depends on timing.
#include "chain.cuh"
#include "convert/entries.cuh"
#include "half.cuh"

// Mirrors the struct in filters.pxd.
template <typename T>
struct Rule {
    Scalar<T> threshold;
    int nonzero;
};

template <typename T>
struct Test {
    Real<T> limit;
    bool nonzero;

    __device__ Test(const Rule<T>& rule)
        : limit(rule.threshold.address ? real_part(*rule.threshold.address) : Real<T>(rule.threshold.re)), nonzero(rule.nonzero) {}

    __device__ bool operator()(T a) const { return nonzero ? !is_zero(a) : modulus(a) > limit; }
};

__device__ inline int lanes_before(unsigned lanes) { return __popc(lanes & ((1u << lane_id()) - 1)); }

// A block of 32 warps takes 32 rows of one strip of columns, a warp to a row. Strips give a matrix of few rows enough
// blocks. Mirrors the struct in filters.pyx.
template <typename T>
struct Strips {
    Dense<T> a;
    Rule<T> rule;
    int strips, width;
};

// One thread's elements in the block's strip. Its lanes run along whichever axis is contiguous.
template <typename T>
struct Sweep {
    static constexpr int ITEMS = sizeof(T) < 4 ? 8 : 32 / sizeof(T), STEP = 32 * ITEMS;
    const T* next;
    int64 stride, top;
    int strip, column, length, across;  // across: the lanes are on different rows
    bool inside;

    __device__ Sweep(const Strips<T>& job) : top(blockIdx.x / job.strips * 32ll), strip(blockIdx.x % job.strips) {
        across = job.a.col_stride != 1;
        column = strip * job.width;
        length = min(int64(job.width), job.a.cols - column);
        inside = top + own_row() < job.a.rows;
        next = &job.a(top + own_row(), int64(column) + own_column());
        stride = 32 * job.a.col_stride;
    }

    __device__ int own_row() const { return across ? lane_id() : threadIdx.x / 32; }
    __device__ int own_column() const { return across ? threadIdx.x / 32 : lane_id(); }
    __device__ bool has(int i) const { return inside && own_column() + 32 * i < length; }

    __device__ void load(T (&items)[ITEMS], bool for_the_last_time) const {
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) items[i] = !has(i) ? T{} : for_the_last_time ? load_once(next + i * stride) : next[i * stride];
    }

    __device__ void advance() { next += ITEMS * stride, length -= STEP; }
};

// Writes counts[row * strips + strip] or, if `by_row`, adds the strips up in counts[row].
template <typename T>
__global__ void __launch_bounds__(1024, 2) count_strips(Strips<T> job, int* counts, int by_row) {
    __shared__ int of_thread[32][33];
    const Test<T> keeps(job.rule);
    Sweep<T> sweep(job);
    int count = 0;
    for (; sweep.length > 0; sweep.advance()) {
        T items[Sweep<T>::ITEMS];
        sweep.load(items, false);
#pragma unroll
        for (int i = 0; i < Sweep<T>::ITEMS; ++i) count += sweep.has(i) && keeps(items[i]);
    }
    of_thread[sweep.own_row()][sweep.own_column()] = count;
    __syncthreads();
    count = group_sum(of_thread[threadIdx.x / 32][lane_id()]);
    const int64 row = sweep.top + threadIdx.x / 32;
    if (lane_id() || row >= job.a.rows) return;
    if (by_row) atomicAdd(counts + row, count);
    else counts[row * job.strips + sweep.strip] = count;
}

// `starts` is the scan of what `count_strips` wrote, or null if there is one strip.
template <typename T>
__global__ void __launch_bounds__(1024, 2) keep_strips(Strips<T> job, const int* starts, Result<T> c) {
    constexpr int ITEMS = Sweep<T>::ITEMS;
    __shared__ T turned[32][Sweep<T>::STEP + 1];
    const Test<T> keeps(job.rule);
    Sweep<T> sweep(job);
    const int64 row = sweep.top + threadIdx.x / 32;
    unsigned to = 0, end = 0;
    if (row < job.a.rows) {
        const int limit = min(c.capacity, 0x7fffffffll);
        to = start_of(c, row, limit), end = start_of(c, row + 1, limit);
        if (starts) to += starts[row * job.strips + sweep.strip] - starts[row * job.strips];
    }
    T items[ITEMS];
    sweep.load(items, true);
    for (unsigned index = sweep.column + lane_id() + c.base; sweep.length > 0; index += Sweep<T>::STEP) {
        const int length = sweep.length;
        __syncthreads();  // the step before may still be reading
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) turned[sweep.own_row()][sweep.own_column() + 32 * i] = items[i];
        sweep.advance();
        sweep.load(items, true);  // in flight while this step is written
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; ++i) {
            const T value = turned[threadIdx.x / 32][lane_id() + 32 * i];
            const bool kept = lane_id() + 32 * i < length && keeps(value);
            const unsigned lanes = __ballot_sync(WARP, kept), at = to + lanes_before(lanes);
            if (kept && at < end) c.values[at] = value, c.ind[at] = index + 32 * i;
            to += __popc(lanes);
        }
    }
}

// `counts` starts as zeros. A wrong pointer sets a sign bit in it.
template <typename T>
__global__ void __launch_bounds__(256) count_kept(Csr<T> a, Rule<T> rule, unsigned* counts) {
    const Test<T> keeps(rule);
    for (int64 row = thread_id(); row < a.rows; row += thread_count())
        if (bad_pointers(a, row)) atomicOr(counts + row, 1u << 31);
    for_each_share(stored_entries(a), [&](const Share share) {
        int rows[Share::ITEMS];
        unsigned kept = 0;
#pragma unroll
        for (int i = 0; i < Share::ITEMS; ++i) kept |= (share.has(i) && keeps(a.values[share.at(i)])) << i;
        share.find_rows(a, rows);
#pragma unroll
        for (int i = 0; i < Share::ITEMS; ++i) {  // the last lane in a row counts for it
            const int above = __shfl_down_sync(WARP, rows[i], 1);
            const unsigned ends = __ballot_sync(WARP, lane_id() == 31 || above != rows[i]);
            const unsigned lanes = __ballot_sync(WARP, kept >> i & 1) & lane_span(0, lane_id() + 1);
            const int first = 32 - __clz(ends & ((1u << lane_id()) - 1));
            if (ends >> lane_id() & 1 && lanes >> first) atomicAdd(counts + rows[i], unsigned(__popc(lanes >> first)));
        }
    });
}

// The entries keep their order, so rows do not matter. A warp takes an equal span, which it first counts.
template <typename T>
__global__ void __launch_bounds__(256) keep_entries(Csr<T> a, Rule<T> rule, Result<T> c, Chain chain) {
    const Test<T> keeps(rule);
    const int tile = chain.draw(), entries = stored_entries(a);
    const int64 span = (entries / thread_count() + 1) * 32, first = (tile * 8 + threadIdx.x / 32) * span;
    const int64 last = min(first + span, int64(entries));
    int count = 0;
#pragma unroll 4
    for (int64 k = first + lane_id(); k < last; k += 32) count += keeps(a.values[k]);
    const Prefix<int> warps = over_warps(group_sum(count));
    int to = chain.before(tile, warps.total) + warps.before;
#pragma unroll 4
    for (int64 k = first + lane_id(); k - lane_id() < last; k += 32) {
        const T value = k < last ? a.values[k] : T{};
        const int index = k < last ? a.ind[k] : 0;
        const bool kept = k < last && keeps(value);
        const unsigned lanes = __ballot_sync(WARP, kept);
        const int at = to + lanes_before(lanes);
        if (kept && at < c.capacity) c.values[at] = value, c.ind[at] = unsigned(index) - a.base + c.base;
        to += __popc(lanes);
    }
}

constexpr int DIGITS = 2048;

// Starts as zeros. Without their sign, floating-point numbers are in the order of their bits.
struct Selection {
    uint64 known;    // the digits that earlier passes found
    uint64 skipped;  // how many elements have lesser ones
    uint64 arrivals;
    uint64 counts[DIGITS];
};

// Finds the digit at `shift` of the element of that rank. The last block to finish reads the counts and resets them.
template <typename Word>
__global__ void __launch_bounds__(256) select_digit(Dense<Word> a, int64 rank, int shift, Selection* state, Word* result) {
    __shared__ unsigned counts[DIGITS];
    const uint64 known = state->known, skipped = state->skipped;
    for (int d = threadIdx.x; d < DIGITS; d += 256) counts[d] = 0;
    __syncthreads();
    const int64 gap = a.col_stride - a.rows;
#pragma unroll 4
    for (int64 k = thread_id(); k < a.rows * a.cols; k += thread_count()) {
        const uint64 digits = uint64(a.data[gap ? k + k / a.rows * gap : k] & Word(~Word(0)) >> 1) >> shift;
        if (digits / DIGITS == known) atomicAdd(counts + digits % DIGITS, 1u);
    }
    __syncthreads();
    for (int d = threadIdx.x; d < DIGITS; d += 256)
        if (counts[d]) atomicAdd(state->counts + d, uint64(counts[d]));
    __threadfence();  // the counts before the arrival
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(&state->arrivals, 1ull) + 1 == gridDim.x)) return;
    __threadfence();  // the arrival before the others' counts

    uint64* own = state->counts + threadIdx.x * (DIGITS / 256);
    uint64 sum = 0;
    for (int d = 0; d < DIGITS / 256; ++d) sum += own[d];
    uint64 before = skipped + over_threads(sum).before;
    for (int d = 0; d < DIGITS / 256; ++d) {
        if (before <= rank && rank < before + own[d]) {
            state->known = known * DIGITS + (own + d - state->counts), state->skipped = before, state->arrivals = 0;
            if (shift == 0) *result = state->known;
        }
        before += own[d], own[d] = 0;
    }
}
