// Solves with LU factors, one right-hand side at a time. `swapped` says that `factors` is the transposed view, whose
// upper triangle has the unit diagonal.
//
// Bits: the same on every run.
#include "dense/common.cuh"

// Solves with the lower triangle of t, an unknown to each lane of a group. Lanes beyond t may hold anything.
template <typename T>
__device__ inline T substitute_across(T x, Dense<T> t, bool unit, bool conjugated, int lanes) {
    constexpr int BATCH = 8;
    const int i = lane_id() & (lanes - 1), size = t.rows, known = i < size ? i : 0;
    const Reciprocal<T> divisor = reciprocal(unit ? make<T>(1) : conjugate(t(known, known), conjugated));
    for (int first = 0; first < size; first += BATCH) {
        T row[BATCH];
#pragma unroll
        for (int c = 0; c < BATCH; ++c) row[c] = first + c < known ? conjugate(t(i, first + c), conjugated) : T{};
#pragma unroll
        for (int c = 0; c < BATCH; ++c) {
            const T solved = shuffle(divisor.times(x), first + c, lanes);
            if (first + c < known) x = multiply_add(-row[c], solved, x);
        }
    }
    return divisor.times(x);
}

// A group of `lanes` lanes, at least one for each row, takes a right-hand side, swaps included.
template <typename T>
__global__ void solve_small(Matrices<T> factors, int swapped, int conjugated, Batch<int> pivots, Matrices<T> sides, int64 total, int lanes) {
    const int64 item = thread_id() / lanes, member = min(item, total - 1) / sides.cols;
    const int i = lane_id() & (lanes - 1), n = factors.rows;
    const bool live = i < n && item < total;
    T* b = &sides[member](0, item % sides.cols);
    const int permuted = follow_swaps(i, i < n ? swap_of(pivots, member, i, n) : i, n, lanes, true);
    T x = live ? b[swapped ? i : permuted] : T{};
    Dense<T> t = factors[member];
#pragma unroll 1
    for (int sweep = 0; sweep < 2; ++sweep, t = reversed(t))
        x = shuffle(substitute_across(x, t, sweep == swapped, conjugated, lanes), n - 1 - i, lanes);
    __syncwarp();  // other lanes read what this one overwrites
    if (live) b[swapped ? permuted : i] = x;
}

// A block takes a right-hand side, without the swaps: a warp solves for 32 unknowns, and all take them out of the rest.
template <typename T>
__global__ void __launch_bounds__(512) solve_vector(Matrices<T> factors, int swapped, int conjugated, Matrices<T> sides) {
    __shared__ T solved[32];
    const int member = blockIdx.x / sides.cols, n = factors.rows, own = threadIdx.x;
    Dense<T> t = factors[member], x = window(sides[member], 0, blockIdx.x % sides.cols, n, 1);
#pragma unroll 1
    for (int sweep = 0; sweep < 2; ++sweep, t = reversed(t), x = upside_down(x))
        for (int k = 0; k < n; k += 32) {
            if (own < 32) {
                const T given = k + own < n ? x(k + own, 0) : T{};
                solved[own] = substitute_across(given, window(t, k, k, 32, 32), sweep == swapped, conjugated, 32);
                if (k + own < n) x(k + own, 0) = solved[own];
            }
            __syncthreads();
            for (int i = k + 32 + own; i < n; i += blockDim.x) {
                T sum = x(i, 0);
#pragma unroll 16
                for (int c = 0; c < 32; ++c) sum = multiply_add(-conjugate(t(i, k + c), conjugated), solved[c], sum);
                x(i, 0) = sum;
            }
            __syncthreads();
        }
}
