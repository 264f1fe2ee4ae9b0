// The work of a right-looking LU factorization beside its panels, and solves with many right-hand sides.
//
// Work: a block to PANEL columns of one matrix, with `chunks` blocks to a matrix.
// Bits: the same on every run.
#include "dense/moves.cuh"
#include "dense/patch.cuh"

// Solves for the first rows of x, which has at most PANEL columns, and takes them out of the other rows. `panel` is at
// most PANEL columns of a lower triangle, from the diagonal down.
template <typename T>
__device__ inline void eliminate(Dense<T> panel, bool unit, bool conjugated, Dense<T> x, Move move) {
    constexpr int N = PANEL<T>;
    __shared__ Line<T> triangle[N], top[N];
    const int lane = lane_id(), warp = threadIdx.x / 32, warps = blockDim.x / 32, size = min(panel.rows, panel.cols);
    if (warp == 0) {
        load_triangle(triangle, window(panel, 0, 0, size, size), conjugated);
        if (lane < N) triangle[lane].set_divisor(lane, reciprocal(unit || lane >= size ? make<T>(1) : triangle[lane].at[lane]));
    }
    move_rows(x, size, move, [&](int j, T value) { top[lane].at[j] = value; });
    __syncthreads();
    if (warp == 0) solve_lines<false>(triangle, size, top);
    __syncthreads();
#pragma unroll 4
    for (int j = warp; j < x.cols && lane < size; j += warps) x(lane, j) = top[lane].at[j];
    for (int64 first = N + 32 * warp; first < x.rows; first += 32 * warps) {
        const Dense<T> part = afresh(window(x, first, 0, 32));
        const int rows = part.rows, cols = part.cols;
        Patch<T> patch;
        patch.each([&](T& entry, int i, int j) { entry = i < rows && j < cols ? part(i, j) : T{}; });
        patch.subtract(window(panel, first, 0, 32), conjugated, top);
        const Dense<T> again = afresh(part);
        patch.each([&](T& entry, int i, int j) { if (i < again.rows && j < cols) again(i, j) = entry; });
    }
}

// Applies the swaps and the multipliers of the panel at (first, first) to the columns on its right.
template <typename T>
__global__ void __launch_bounds__(128, LU_UPDATE_BLOCKS) update_trailing(Matrices<T> all, int first, Batch<int> pivots, int chunks) {
    const int member = blockIdx.x / chunks, chunk = blockIdx.x % chunks, lane = lane_id();
    const Dense<T> a = window(column_major(all, member), first, first);
    const int steps = min(int(a.rows), PANEL<T>);
    const int swap = lane < steps ? swap_of(pivots, member, first + lane, all.rows) - first : lane;
    const Move move = {follow_swaps(lane, swap, steps, 32, true), follow_swaps(lane, swap, steps, 32, false)};
    eliminate(window(a, 0, 0, a.rows, PANEL<T>), true, false, window(a, 0, (chunk + 1) * PANEL<T>, a.rows, PANEL<T>), move);
}

// Solves with the lower and then the upper triangle of `factors`. One has a unit diagonal: the upper if `swapped`.
// With `inverting` the right-hand sides are the identity, whose leading zeros cost nothing.
template <typename T>
__global__ void __launch_bounds__(128, LU_UPDATE_BLOCKS)
    solve_blocked(Matrices<T> factors, int swapped, int conjugated, Matrices<T> sides, int inverting, int chunks) {
    const int member = blockIdx.x / chunks, column = blockIdx.x % chunks * PANEL<T>, n = factors.rows;
    Dense<T> t = factors[member], x = window(sides[member], 0, column, n, PANEL<T>);
    if (inverting)
        for (int i = threadIdx.x; i < n; i += blockDim.x)
#pragma unroll 1
            for (int j = 0; j < x.cols; ++j) x(i, j) = make<T>(i == column + j);
#pragma unroll 1
    for (int sweep = 0; sweep < 2; ++sweep, t = reversed(t), x = upside_down(x))
        for (int k = inverting && sweep == 0 ? column : 0; k < n; k += PANEL<T>) {
            __syncthreads();
            eliminate(afresh(window(t, k, k, n, PANEL<T>)), sweep == swapped, conjugated, afresh(window(x, k, 0)), {lane_id(), 0});
        }
}
