// Factors each member of a batch, with a given pattern and no pivoting.
//
// Work:  a warp to a tile of tiles.cuh. It subtracts the products of earlier tiles in registers, and then either
//        factors the result or divides it by the diagonal tile. A chain of 16 pivots costs two trips to memory.
//        The last tickets copy the cells to M, while the end of the chain leaves most warps idle.
// Needs: `cells` and *ticket blank; `flagged` -1 for each member. See dataflow.cuh.
// Bits:  the same on every run: one warp sums a tile, in the order of its pairs and helpers.
#include "rf/tiles.cuh"

constexpr int STAGED_PAIRS = 16, COPIED_WORDS = 16;

// (first, second) -= a b^T, for 8 x 4 operands with one entry in each lane.
__device__ inline void subtract_fragment(double& first, double& second, double a, double b) {
#if __CUDA_ARCH__ >= 800
    multiply_add_8x8x4(first, second, -a, b);
#else
    for (int k = 0; k < 4; ++k) {
        const double left = -shuffle(a, k, 4);
        first = fma(left, shuffle(b, lane_id() % 4 * 8 + k), first);
        second = fma(left, shuffle(b, lane_id() % 4 * 8 + 4 + k), second);
    }
#endif
}

// Waits until each lane has the cells at its positions; -1 stands for a zero. Unless the wait is `urgent`, the warp
// polls a single cell meanwhile, since thousands of warps that poll whole tiles would crowd out the ones that work.
template <int Count>
__device__ inline void fetch(const Value* cells, const int (&at)[Count], bool urgent, Value (&values)[Count]) {
#pragma unroll
    for (int i = 0; i < Count; ++i) values[i] = Value::expecting(at[i] >= 0);
    while (true) {
        int missing = -1;
#pragma unroll
        for (int i = 0; i < Count; ++i) values[i].poll(cells + at[i]);
#pragma unroll
        for (int i = 0; i < Count; ++i) missing = values[i].blank() ? at[i] : missing;
        const unsigned waiting = __ballot_sync(WARP, missing >= 0);
        if (!waiting) return;
        if (urgent) keep_waiting();
        else await(cells + shuffle(missing, 31 - __clz(waiting)));
    }
}

__device__ inline void subtract_product(const Tile& a, const Tile& b, const Value* cells, bool urgent, double (&sum)[WORDS]) {
    int at[2 * WORDS];
    Value values[2 * WORDS];
    unsigned present = 0;
#pragma unroll
    for (int w = 0; w < WORDS; ++w) {
        at[w] = a.cell(w), at[WORDS + w] = b.cell(w);
        present |= (a.words[w].lanes != 0) << w | (b.words[w].lanes != 0) << (WORDS + w);
    }
    fetch(cells, at, urgent, values);
#pragma unroll
    for (int step = 0; step < 4; ++step) {
#pragma unroll
        for (int quarter = 0; quarter < 4; ++quarter) {
            const int left = quarter / 2 * 4 + step, right = WORDS + quarter % 2 * 4 + step;
            if (present >> left & present >> right & 1)
                subtract_fragment(sum[2 * quarter], sum[2 * quarter + 1], values[left].value(), values[right].value());
        }
    }
}

// A tile of U is summed transposed, which only swaps the operands.
__device__ inline void subtract_products(const Tiling& t, const Task& task, const Value* cells, double (&sum)[WORDS]) {
    __shared__ Tile staged[RF_FACTOR_WARPS][2 * STAGED_PAIRS];
    Tile* mine = staged[threadIdx.x / 32];
    for (int first = task.first; first < task.last; first += STAGED_PAIRS) {
        const int count = min(STAGED_PAIRS, task.last - first);
        __syncwarp();  // the last round has been read
        if (lane_id() < 2 * count) mine[lane_id() ^ task.of_upper] = t.tiles[t.pairs[2 * first + lane_id()]];
        __syncwarp();  // this one is written
        for (int i = 0; i < count; ++i)
            subtract_product(mine[2 * i], mine[2 * i + 1], cells, first + i + 1 == task.last, sum);
    }
}

__device__ inline void add_helpers(const Task& task, const int (&own)[WORDS], const Value* cells, double (&sum)[WORDS]) {
    for (int helper = 0; helper < task.helpers; helper += 2) {
        int at[2 * WORDS];
        Value values[2 * WORDS];
#pragma unroll
        for (int i = 0; i < 2 * WORDS; ++i) {
            const int h = helper + i / WORDS;
            at[i] = own[i % WORDS] < 0 || h == task.helpers ? -1 : own[i % WORDS] + task.shift + h * task.size;
        }
        fetch(cells, at, true, values);
#pragma unroll
        for (int i = 0; i < 2 * WORDS; ++i) sum[i % WORDS] += values[i].value();
    }
}

// This lane's row's entry in column k.
__device__ __forceinline__ double in_column(const double (&tile)[WORDS], int half, int k) {
    return shuffle(tile[4 * half + step_of(k)], k % 8 / 2, 4);
}

// Puts the multipliers `factor` in column k, and takes their multiples of `row` from the later columns.
__device__ __forceinline__ void eliminate(int k, int half, double factor, const double (&row)[4], bool below, double (&tile)[WORDS]) {
#pragma unroll
    for (int step = k / 8 * 2; step < 4; ++step)
        if (below && (step / 2 > k / 8 || inner_index(step) > k)) tile[4 * half + step] = fma(-factor, row[step], tile[4 * half + step]);
    if (below && lane_id() % 4 == k % 8 / 2) tile[4 * half + step_of(k)] = factor;
}

// Returns a bit for each pivot that the threshold flags. All that is rare is behind one branch in each step.
__device__ inline unsigned factor_diagonal(unsigned steps, Threshold threshold, double (&tile)[WORDS]) {
    const double least = max(threshold.zero, Pivot::LEAST);
    unsigned flagged = 0;
#pragma unroll
    for (int k = 0; k < SIDE; ++k) {
        double& held = tile[k / 8 * 4 + step_of(k)];
        const int holder = k % 8 * 4 + k % 8 / 2;
        const double value = shuffle(held, holder);
        double column[2], row[4];
#pragma unroll
        for (int half = (k + 1) / 8; half < 2; ++half) column[half] = in_column(tile, half, k);
#pragma unroll
        for (int step = k / 8 * 2; step < 4; ++step) row[step] = shuffle(tile[k / 8 * 4 + step], k % 8 * 4 + lane_id() % 4);
        Pivot pivot = Pivot::in_range(value);
        if (!(fabs(value) > least && fabs(value) < Pivot::MOST)) {
            if (!(steps >> k & 1)) break;  // the empty slots come last
            flagged |= threshold.flags(value) << k;
            if (lane_id() == holder) held = threshold.boosted(value);
            pivot = Pivot::of_column(threshold.boosted(value));
        }
#pragma unroll
        for (int half = (k + 1) / 8; half < 2; ++half)
            eliminate(k, half, pivot.into(column[half]), row, 8 * half > k || outer_index(half) > k, tile);
    }
    return flagged;
}

// tile = tile inverse(U), or for a tile of U, which is held transposed, tile inverse(L^T).
__device__ inline void divide(const Task& task, const Tile& diagonal, const Value* cells, double (&tile)[WORDS]) {
    struct Staged {
        double2 rows[SIDE][SIDE / 2];
        Pivot pivots[SIDE];
    };
    __shared__ Staged staged[RF_FACTOR_WARPS];
    Staged& mine = staged[threadIdx.x / 32];
    int at[WORDS + 1];
    Value values[WORDS + 1];
#pragma unroll
    for (int w = 0; w < WORDS; ++w) {
        const int outer = outer_index(w / 4), inner = inner_index(w % 4);
        at[w] = inner <= outer ? -1 : task.of_upper ? diagonal.cell_at(inner, outer) : diagonal.cell(w);
    }
    at[WORDS] = task.of_upper || lane_id() >= SIDE ? -1 : diagonal.cell_at(lane_id(), lane_id());
    fetch(cells, at, true, values);
    __syncwarp();  // the last task's have been read
#pragma unroll
    for (int w = 0; w < WORDS; w += 2)
        mine.rows[outer_index(w / 4)][inner_index(w % 4) / 2] = make_double2(values[w].value(), values[w + 1].value());
    if (lane_id() < SIDE) mine.pivots[lane_id()] = Pivot::of_column(values[WORDS].value());
    __syncwarp();  // these are written
#pragma unroll
    for (int first = 0; first < SIDE; first += 4) {
        if (!(task.steps >> first & 15)) continue;
#pragma unroll
        for (int k = first; k < first + 4; ++k) {
            const double2 left = mine.rows[k][lane_id() % 4], right = mine.rows[k][4 + lane_id() % 4];
            const double row[4] = {left.x, left.y, right.x, right.y};
#pragma unroll
            for (int half = 0; half < 2; ++half) eliminate(k, half, mine.pivots[k].into(in_column(tile, half, k)), row, true, tile);
        }
    }
}

__device__ inline void copy_entries(const Tiling& t, int64 first, const Value* cells, double* factors) {
    int at[COPIED_WORDS];
    Value values[COPIED_WORDS];
#pragma unroll
    for (int i = 0; i < COPIED_WORDS; ++i) at[i] = first + 32 * i < t.copied ? t.cell_of[first + 32 * i] : -1;
    fetch(cells, at, false, values);
#pragma unroll
    for (int i = 0; i < COPIED_WORDS; ++i)
        if (at[i] >= 0) factors[first + 32 * i] = values[i].value();
}

__global__ void __launch_bounds__(32 * RF_FACTOR_WARPS, RF_FACTOR_BLOCKS)
factor_tiles(Tiling t, int members, const double* given, int given_count, Threshold threshold, Value* all_cells, double* factors,
             unsigned* ticket, unsigned* flagged) {
    while (true) {
        const unsigned drawn = shuffle(lane_id() ? 0 : atomicAdd(ticket, 1u) + 1, 0);
        if (drawn / members >= t.task_count) {
            const int64 first = (drawn - int64(members) * t.task_count) * 32 * COPIED_WORDS;
            if (first >= t.copied) return;
            copy_entries(t, first + lane_id(), all_cells, factors);
            continue;
        }
        const int64 member = drawn % members;
        const Task task = t.tasks[drawn / members];
        const bool helps = task.kind == Task::HELPER;
        Value* cells = all_cells + member * t.cells;
        int own[WORDS];
        double tile[WORDS];
#pragma unroll
        for (int w = 0; w < WORDS; ++w) {
            own[w] = t.tiles[task.tile].cell(w);
            const int source = own[w] < 0 || helps ? -1 : t.source[own[w]];
            tile[w] = source < 0 ? 0 : given[member * given_count + source];
        }
        subtract_products(t, task, cells, tile);
        add_helpers(task, own, cells, tile);
        unsigned small = 0;
        if (task.kind == Task::DIAGONAL) small = factor_diagonal(task.steps, threshold, tile);
        if (task.kind == Task::BESIDE) divide(task, t.tiles[task.diagonal], cells, tile);
#pragma unroll
        for (int w = 0; w < WORDS; ++w)
            if (own[w] >= 0) cells[own[w] + (helps ? task.shift : 0)].publish(tile[w]);
        if (small >> lane_id() & 1) atomicMin(flagged + member, unsigned(t.rows[task.block * SIDE + lane_id()]));
    }
}
