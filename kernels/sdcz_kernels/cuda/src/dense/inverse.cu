// Inverses from LU factors. Row i of the inverse solves x L U = e_i, which gives LAPACK's bound on X A - I; the columns
// are then swapped back. A matrix with a zero on its diagonal is left as it is.
//
// Needs: unit row stride.
// Bits:  the same on every run.
#include "dense/tile.cuh"

// N lanes to a matrix of at most N rows. A lane keeps its row of the inverse in registers.
template <typename T, int N>
__global__ void __launch_bounds__(64) invert_small(Matrices<T> all, Batch<int> pivots, int* info, int count) {
    __shared__ Tile<T, N, N> tiles[64 / N];
    Tile<T, N, N>& lu = tiles[threadIdx.x / N];
    const int64 member = min(thread_id() / N, int64(count - 1));
    const int i = threadIdx.x % N, n = all.rows;
    const bool live = i < n && thread_id() / N < count;
    T* a = all.members[member] + i;
    const int swap = live ? swap_of(pivots, member, i, n) : i;
    T x[N];
#pragma unroll
    for (int j = 0; j < N; ++j) x[j] = live && j < n ? a[j * all.col_stride] : T{};
    const int column = follow_swaps(i, swap, n, N, true);
#pragma unroll
    for (int j = 0; j < N; ++j) lu.at[i][j] = x[j], x[j] = make<T>(i == j);
    const T diagonal = live ? lu.at[i][i] : make<T>(1);
    const int first_zero = __ffs(__ballot_sync(WARP, is_zero(diagonal)) >> (lane_id() & -N) & lane_span(0, N));
    lu.set_divisor(i, reciprocal(diagonal));
    __syncwarp();

    substitute(x, lu, n);
#pragma unroll
    for (int k = N - 1; k > 0; --k)
        if (k < n) {
#pragma unroll
            for (int j = 0; j < k; ++j) x[j] = multiply_add(lu.at[k][j], -x[k], x[j]);
        }

#pragma unroll
    for (int j = 0; j < N; ++j) {
        const int target = shuffle(column, j, N);
        if (live && j < n && !first_zero) a[target * all.col_stride] = x[j];
    }
    if (live && i == 0) info[member] = first_zero;
}

// info = the 1-based position of the first zero on each diagonal, or 0. A warp to a matrix.
template <typename T>
__global__ void find_zero_diagonal(Matrices<T> all, int* info, int count) {
    const int64 member = thread_id() / 32;
    if (member >= count) return;
    const Dense<T> a = all[member];
    int from_end = 0;
#pragma unroll 4
    for (int k = lane_id(); k < all.rows; k += 32) from_end = max(from_end, is_zero(a(k, k)) ? all.rows - k : 0);
    from_end = warp_max(from_end);
    if (lane_id() == 0) info[member] = from_end ? all.rows - from_end + 1 : 0;
}

// Moves the rows of `solved` to the columns of the matrices, undoing the swaps. A warp to a block and PANEL rows.
template <typename T>
__global__ void __launch_bounds__(32) place_inverse(Matrices<T> solved, Batch<int> pivots, const int* info, Matrices<T> all, int chunks) {
    constexpr int N = PANEL<T>;
    __shared__ Tile<T, 32, N> tile;
    const int member = blockIdx.x / chunks, first = blockIdx.x % chunks * N, n = all.rows, lane = lane_id();
    if (info[member]) return;
    int column = first + lane;
    for (int k = (n - 1) / 32 * 32; k >= 0; k -= 32) {
        const int swap = k + lane < n ? swap_of(pivots, member, k + lane, n) : k + lane;
        column = k + follow_swaps(column - k, swap - k, 32, 32, true);
    }
    const Dense<T> source = transposed(solved[member]), a = all[member];
    for (int i = 0; i < n; i += 32) {
        load_lines<32>(tile, window(source, i, first, 32, N), false);
        __syncwarp();
#pragma unroll 8
        for (int j = 0; j < N; ++j) {
            const int target = shuffle(column, j);
            if (i + lane < n && first + j < n) a(i + lane, target) = tile.at[lane][j];
        }
        __syncwarp();  // the tile is loaded again
    }
}
