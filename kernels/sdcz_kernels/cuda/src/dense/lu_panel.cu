// P A = L U for some columns of each matrix, from (first, first) on. Rows are swapped inside those columns alone.
//
// Work:  a block to a matrix.
// Needs: unit row stride; `info` as the earlier columns left it.
// Bits:  the same on every run.
#include "dense/moves.cuh"
#include "dense/patch.cuh"
#include "dense/pivoting.cuh"

__device__ inline void note_first_zero(int* info, int first, int first_zero) {
    if (first == 0 || (first_zero && !*info)) *info = first_zero ? first + first_zero : 0;
}

// Applies the first `done` columns of L to a panel.
template <typename T>
__device__ inline void catch_up(Dense<T> whole, int done, Line<T>* triangle, Line<T>* panel) {
    constexpr int N = PANEL<T>;
    const int top = threadIdx.x & -32;
    for (int k = 0; k < done; k += N) {
        const Dense<T> a = afresh(whole);
        const int size = min(done - k, N);
        if (LU_PREFETCH & 2 && top + 32 > k + N) prefetch_panel(a, k);
        const bool solves = top == max((k & -32) - 32, 0);  // this warp had no rows left in the step before
        if (solves) load_triangle(triangle, window(a, k, k, size, size), false);
        __syncthreads();
        if (solves) solve_lines<true>(triangle, size, panel + k);
        __syncthreads();
        if (min(top + 32, int(a.rows)) <= k + N) continue;
        Patch<T> patch = {};
        patch.subtract(window(a, top, k, 32, N), false, panel + k);
        patch.each([&](T& entry, int i, int j) { if (N == 32 || top + i >= k + N) panel[top + i].at[j] += entry; });
    }
    __syncwarp();
}

// Factors the panel that starts at step `first`, a row in the registers of each thread, and returns the row's new place.
// Rows swap only their labels. `keys` starts negative, and `swaps` receives the place of each pivot.
//
// A key is the leading bits of a claim with its place below them, so that one maximum finds the pivot. Only if another
// key has the same leading bits is there an exact election.
template <typename T>
__device__ inline int factor_panel(Line<T>& line, int rows, int first, int cols, bool pivoting, int* keys, int* swaps) {
    constexpr int N = PANEL<T>, PLACES = 511;
    __shared__ Line<T> pivot_row;
    int place = threadIdx.x < rows ? threadIdx.x : -1;
    T row[N];
#pragma unroll
    for (int j = 0; j < N; ++j) row[j] = line.at[j];
    sweep_columns<N, N / LU_PHASES>(cols, [&](int column, auto width) {
        const int k = first + column;
        const Claim claim = claim_of(row[0], place, k, pivoting);
        const int key = (claim.high | PLACES) ^ (place & PLACES);
        if (key == group_max<32>(key) && key >= 0) atomicMax(keys + column, key);
        __syncthreads();
        const int best = keys[column];
        int other = best < 0 ? k : ~best & PLACES;
        bool doubtful = key >= 0 && key != best && (key ^ best) <= PLACES;
#pragma unroll 1
        for (;; doubtful = false) {
            if (place == other) {
#pragma unroll
                for (int j = 0; j < width.value; ++j) pivot_row.at[j] = row[j];
                pivot_row.set_divisor(0, reciprocal(is_zero(row[0]) ? make<T>(1) : row[0]));
                swaps[column] = other;
            }
            if (!__syncthreads_or(doubtful)) break;
            other = elect_in_block(claim);
        }
        if ((threadIdx.x | 31) < first) return;  // this warp's rows are above the panel
        place = after_swap(place, k, other);
        const T factor = place > k ? Reciprocal<T>{real_part(pivot_row.at[N]), pivot_row.at[0]}.times(row[0]) : T{};
        line.at[column] = place > k ? factor : row[0];
#pragma unroll
        for (int j = 1; j < width.value; ++j) row[j - 1] = multiply_add(-factor, pivot_row.at[j], row[j]);
    });
    return place;
}

// Left-looking: each panel is read once into shared memory, brought up to date, factored and written once.
// There is a thread for each row, and dynamic shared memory for a Line and an int for each, and for PANEL Lines more.
template <typename T>
__global__ void __launch_bounds__(512) factor_columns(Matrices<T> all, int first, int cols, Batch<int> pivots, int* info) {
    constexpr int N = PANEL<T>;
    __shared__ int keys[N], swaps[N], places[N], first_zero;  // `places` are those of the panel's top rows
    Line<T>*triangle = reinterpret_cast<Line<T>*>(dynamic_shared()), *panel = triangle + N;
    int* origins = reinterpret_cast<int*>(panel + blockDim.x);  // where each row was before this panel, and at the start
    const Dense<T> whole = window(column_major(all, blockIdx.x), first, first, all.rows, cols);
    const int m = whole.rows, own = threadIdx.x, lane = lane_id();
    int source = own;
    if (own == 0) first_zero = m + 1;
    for (int j = 0; j < cols; j += N) {
        const int width = min(cols - j, N), steps = min(m - j, width);
        if (own < N) keys[own] = -1;
        load_line(panel[own], &whole(source, j), fresh(whole.col_stride), own < m ? width : 0);
        catch_up(whole, min(j, m), triangle, panel);
        if (LU_PREFETCH & 1) prefetch_panel(whole, j + N);
        if (j == 0) __syncthreads();
        const int place = steps > 0 ? factor_panel(panel[own], m, j, width, pivots.first, keys, swaps) : own;
        if (own < m) origins[place] = own | source << 16;
        if (own >= j && own < j + steps) {
            places[own - j] = place;
            if (pivots.first) pivots[blockIdx.x][first + own] = first + swaps[own - j] + 1;
        }
        const Dense<T> a = afresh(whole);
        __syncthreads();
        if (own < m) {
            const Line<T>& line = panel[origins[own] & 0xffff];
            source = origins[own] >> 16;
            if (own >= j && own < j + width && is_zero(line.at[own - j])) atomicMin(&first_zero, own + 1);
#pragma unroll 8
            for (int c = 0; c < width; ++c) a(own, j + c) = line.at[c];
        }
        if (steps > 0 && pivots.first) {
            const Dense<T> left = window(a, j, 0, m, j);
            const Move move = lane < steps ? Move{(origins[j + lane] & 0xffff) - j, places[lane] - j} : Move{};
            move_rows(left, steps, move, [&](int c, T value) { left(lane, c) = value; });
        }
        __syncthreads();
    }
    if (own == 0) note_first_zero(info + blockIdx.x, first, first_zero > m ? 0 : first_zero);
}

// One panel with any number of rows, in memory.
template <typename T>
__global__ void __launch_bounds__(512) factor_tall_panel(Matrices<T> all, int first, Batch<int> pivots, int* info) {
    constexpr int BATCH = 8;
    __shared__ T pivot_row[PANEL<T>];
    const Dense<T> a = window(all[blockIdx.x], first, first, all.rows, PANEL<T>);
    const int cols = a.cols, t = threadIdx.x;
    int first_zero = 0;
    for (int k = 0; k < min(a.rows, a.cols); ++k) {
        Claim best = {-1, 0, 0};
        for (int64 i = k + t; i < a.rows; i += blockDim.x)
            if (const Claim claim = claim_of(a(i, k), i, k, pivots.first); claim.beats(best)) best = claim;
        const int other = elect_in_block(best);
        if (t == 0 && pivots.first) pivots[blockIdx.x][first + k] = first + other + 1;
        if (t < cols) {
            pivot_row[t] = a(other, t);
            a(other, t) = a(k, t);
            a(k, t) = pivot_row[t];
        }
        __syncthreads();
        const Reciprocal<T> divisor = accept_pivot(pivot_row[k], k, first_zero);
        // A thread searches the same rows in the next step, so no barrier is needed before that.
        for (int64 i = k + 1 + t; i < a.rows; i += blockDim.x) {
            const T factor = a(i, k) = divisor.times(a(i, k));
#pragma unroll 1
            for (int j = k + 1; j < cols; j += BATCH) {
                T old[BATCH];
#pragma unroll
                for (int c = 0; c < BATCH; ++c) old[c] = j + c < cols ? a(i, j + c) : T{};
#pragma unroll
                for (int c = 0; c < BATCH; ++c)
                    if (j + c < cols) a(i, j + c) = multiply_add(-factor, pivot_row[j + c], old[c]);
            }
        }
    }
    if (t == 0) note_first_zero(info + blockIdx.x, first, first_zero);
}
