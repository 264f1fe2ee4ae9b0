// The work of a blocked LU factorization beside its panels, and solves with many right-hand sides.
//
// Work:  a block to PANEL columns of one matrix, with `chunks` blocks to a matrix.
// Needs: the shared memory of eliminate.cuh.
// Bits:  the same on every run.
#include "dense/eliminate.cuh"

// Applies the swaps and the multipliers of the panel at (first, first) to the columns on its right.
template <typename T>
__global__ void __launch_bounds__(128, LU_UPDATE_BLOCKS) update_trailing(Matrices<T> all, int first, Batch<int> pivots, int chunks) {
    const int member = blockIdx.x / chunks, chunk = blockIdx.x % chunks, lane = lane_id();
    const Dense<T> a = window(all[member], first, first);
    const int steps = min(int(a.rows), PANEL<T>);
    const int swap = lane < steps ? swap_of(pivots, member, first + lane, all.rows) - first : lane;
    const Move move = {follow_swaps(lane, swap, steps, 32, true), follow_swaps(lane, swap, steps, 32, false)};
    eliminate<T>({window(a, 0, 0, a.rows, PANEL<T>), true, false}, window(a, 0, (chunk + 1) * PANEL<T>, a.rows, PANEL<T>), move);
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
            for (int j = 0; j < x.cols; ++j) x(i, j) = make<T>(i == column + j);
#pragma unroll 1
    for (int sweep = 0; sweep < 2; ++sweep, t = reversed(t), x = upside_down(x))
        for (int k = inverting && sweep == 0 ? column : 0; k < n; k += PANEL<T>) {
            __syncthreads();
            eliminate<T>({window(t, k, k, n, PANEL<T>), sweep == swapped, bool(conjugated)}, window(x, k, 0), {lane_id(), 0});
        }
}
