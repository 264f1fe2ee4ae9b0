// One step of a blocked triangular solve, which is also the update that follows a panel of an LU factorization.
#pragma once
#include "dense/tile.cuh"
#include "ptx.cuh"

template <typename T> using WarpTile = Tile<T, 32, PANEL<T>>;

// The coefficients of a step: at most PANEL columns of a lower triangle, from the diagonal down.
template <typename T>
struct Panel {
    Dense<T> entries;
    bool unit, conjugated;
};

// Row `from` of x becomes a lane's own row of the top block, and what was there goes to row `to` if that is below it.
struct Move {
    int from, to;
};

template <typename T>
__device__ inline void gather_top(WarpTile<T>& top, Dense<T> x, int size, Move move) {
    constexpr int BATCH = PANEL<T> / 2;
    const int i = lane_id(), cols = i < size ? x.cols : 0;
    const bool displaced = move.to >= size;
    // Warp 0 is busy with the triangle, so the last warps go first.
    for (int j = (blockDim.x - 1 - threadIdx.x) / 32 * BATCH; j < PANEL<T>; j += blockDim.x / 32 * BATCH) {
        T in[BATCH], out[BATCH];
#pragma unroll
        for (int c = 0; c < BATCH; ++c) {
            in[c] = j + c < cols ? x(move.from, j + c) : T{};
            out[c] = j + c < cols && displaced ? x(i, j + c) : T{};
        }
        __syncwarp();  // one lane's `to` is another's `from`
#pragma unroll
        for (int c = 0; c < BATCH; ++c) {
            if (j + c < cols && displaced) x(move.to, j + c) = out[c];
            if (i < PANEL<T>) top.at[j + c][i] = in[c];
        }
    }
}

// One warp solves for the top block, a column to a lane.
template <typename T>
__device__ inline void solve_top(WarpTile<T>& top, WarpTile<T>& triangle, int size, bool unit) {
    constexpr int N = PANEL<T>;
    const int lane = lane_id();
    if (lane < size) triangle.set_divisor(lane, reciprocal(unit ? make<T>(1) : triangle.at[lane][lane]));
    __syncwarp();
    if (lane >= N) return;
    T x[N];
#pragma unroll
    for (int i = 0; i < N; ++i) x[i] = top.at[lane][i];
    substitute(x, triangle, size);
#pragma unroll
    for (int i = 0; i < N; ++i) top.at[lane][i] = x[i];
}

// One warp does x -= left top, for at most 32 rows. A lane has every eighth row of every fourth column.
template <typename T>
__device__ inline void subtract_product(Dense<T> x, const WarpTile<T>& left, const WarpTile<T>& top) {
    constexpr int COLS = PANEL<T> / 4, DEPTH = 16 / sizeof(T);
    const int i = lane_id() % 8, j = lane_id() / 8, rows = int(x.rows) - i, cols = int(x.cols) - j;
    const int down = 8 * int(x.row_stride);
    T sums[4][COLS];
    T* column = &x(i, j);
#pragma unroll
    for (int c = 0; c < COLS; ++c, column += 4 * x.col_stride)
#pragma unroll
        for (int r = 0; r < 4; ++r) sums[r][c] = 8 * r < rows && 4 * c < cols ? column[r * down] : T{};
#pragma unroll 1
    for (int k = 0; k < PANEL<T>; k += DEPTH) {
        struct __align__(16) Run { T at[DEPTH]; } a[4];
#pragma unroll
        for (int r = 0; r < 4; ++r) a[r] = reinterpret_cast<const Run&>(left.at[i + 8 * r][k]);
#pragma unroll
        for (int c = 0; c < COLS; ++c) {
            const Run b = reinterpret_cast<const Run&>(top.at[j + 4 * c][k]);
#pragma unroll
            for (int d = 0; d < DEPTH; ++d)
#pragma unroll
                for (int r = 0; r < 4; ++r) sums[r][c] = multiply_add(-a[r].at[d], b.at[d], sums[r][c]);
        }
    }
    column = &x(i, j);
#pragma unroll
    for (int c = 0; c < COLS; ++c, column += 4 * x.col_stride)
#pragma unroll
        for (int r = 0; r < 4; ++r)
            if (8 * r < rows && 4 * c < cols) column[r * down] = sums[r][c];
}

// Solves for the first rows of x, which has at most PANEL columns, and takes them out of the other rows. The block's
// dynamic shared memory holds a WarpTile for each warp and one more.
template <typename T>
__device__ inline void eliminate(Panel<T> panel, Dense<T> x, Move move) {
    constexpr int N = PANEL<T>;
    const int warp = threadIdx.x / 32, warps = blockDim.x / 32, size = min(panel.entries.rows, panel.entries.cols);
    WarpTile<T>* tiles = reinterpret_cast<WarpTile<T>*>(dynamic_shared());
    WarpTile<T>&top = tiles[0], &own = tiles[1 + warp];
    if (warp == 0) load_lines<N>(own, transposed(window(panel.entries, 0, 0, size, size)), panel.conjugated);
    gather_top(top, x, size, move);
    __syncthreads();
    if (warp == 0) solve_top(top, own, size, panel.unit);
    __syncthreads();
    if (lane_id() < size)
        for (int j = warp; j < x.cols; j += warps) x(lane_id(), j) = top.at[j][lane_id()];
    for (int64 i = N + 32 * warp; i < x.rows; i += 32 * warps) {
        load_lines<32>(own, window(panel.entries, i, 0, 32), panel.conjugated);
        __syncwarp();
        subtract_product(window(x, i, 0, 32), own, top);
        __syncwarp();  // the tile is loaded again
    }
}
