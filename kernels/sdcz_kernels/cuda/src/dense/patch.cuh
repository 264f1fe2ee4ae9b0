// 32 x PANEL entries of a matrix product in the registers of a warp, laid out as the tensor cores want them.
#pragma once
#include "dense/triangle.cuh"

template <typename T>
struct Patch {
    static constexpr int COLS = PANEL<T> / 4, TURNS = Traits<T>::complex ? LU_COMPLEX_TURNS : 2;
    T at[4][COLS];

    // Of the four lanes that share rows, `lane` has these columns. Of the left operand it takes TURNS adjacent ones.
    __device__ static int column(int c, int lane) { return c / 2 * 8 + 2 * lane + c % 2; }

    // Calls visit(entry, row, column) for this lane's entries.
    template <typename Visit>
    __device__ void each(Visit visit) {
#pragma unroll
        for (int r = 0; r < 4; ++r)
#pragma unroll
            for (int c = 0; c < COLS; ++c) visit(at[r][c], lane_id() / 4 + 8 * r, column(c, lane_id() % 4));
    }

    // Takes away a b, where a is in global memory and counts only where its column is at least its row plus `skew`.
    // The lines of b must be finite up to the next multiple of 4 TURNS.
    __device__ void subtract(Dense<T> a, bool conjugated, const Line<T>* b, int skew = -32) {
        const int i = lane_id() / 4, lane = lane_id() % 4, rows = int(a.rows) - i;
        const T* source = &a(i, TURNS * lane);
        int rest = int(a.cols) - TURNS * lane, slack = TURNS * lane - skew - i + 1;
        b += TURNS * lane;
#pragma unroll 1
        for (int turns = (int(a.cols) + 4 * TURNS - 1) / (4 * TURNS); turns > 0; --turns, b += 4 * TURNS) {
            T left[TURNS][4];
            if (LU_PREFETCH & 4 && rest > 32) prefetch(source + (32 + i % TURNS) * a.col_stride + (i & -TURNS) * 3 * a.row_stride);
#pragma unroll
            for (int turn = 0; turn < TURNS; ++turn, source += a.col_stride) {
                const int reach = turn < rest ? min(rows, slack + turn) : 0;
#pragma unroll
                for (int r = 0; r < 4; ++r) left[turn][r] = 8 * r < reach ? conjugate(source[8 * r * a.row_stride], conjugated) : T{};
            }
            source += 3 * TURNS * a.col_stride, rest -= 4 * TURNS, slack += 4 * TURNS;
            subtract_turns(left, b);
        }
    }

    // `b` is at this lane's first column of the left operand.
    __device__ void subtract_turns(const T (&left)[TURNS][4], const Line<T>* b) {
#if __CUDA_ARCH__ >= 800
        if constexpr (sizeof(Real<T>) == 8) {
#pragma unroll
            for (int turn = 0; turn < TURNS; ++turn)
#pragma unroll
                for (int c = 0; c < COLS; c += 2) {
                    const T right = -b[turn].at[4 * c + lane_id() / 4];
#pragma unroll
                    for (int r = 0; r < 4; r += 2) {
                        T &w = at[r][c], &x = at[r][c + 1], &y = at[r + 1][c], &z = at[r + 1][c + 1];
                        const T upper = left[turn][r], lower = left[turn][r + 1];
                        if constexpr (Traits<T>::complex) {
                            multiply_add_16x8x4(w.re, x.re, y.re, z.re, upper.re, lower.re, right.re);
                            multiply_add_16x8x4(w.im, x.im, y.im, z.im, upper.re, lower.re, right.im);
                            multiply_add_16x8x4(w.re, x.re, y.re, z.re, upper.im, lower.im, -right.im);
                            multiply_add_16x8x4(w.im, x.im, y.im, z.im, upper.im, lower.im, right.re);
                        } else {
                            multiply_add_16x8x4(w, x, y, z, upper, lower, right);
                        }
                    }
                }
            return;
        }
#endif
#pragma unroll 1
        for (int lane = 0; lane < 4; ++lane)
#pragma unroll
            for (int turn = 0; turn < TURNS; ++turn)
#pragma unroll
                for (int r = 0; r < 4; ++r) {
                    const T factor = -shuffle(left[turn][r], lane, 4);
#pragma unroll
                    for (int c = 0; c < COLS; ++c) at[r][c] = multiply_add(factor, b[TURNS * (lane - lane_id() % 4) + turn].at[column(c, lane_id() % 4)], at[r][c]);
                }
    }
};

// Each warp asks for its 32 rows of the PANEL columns from j on.
template <typename T>
__device__ inline void prefetch_panel(Dense<T> a, int j) {
    if (j >= 0 && threadIdx.x - lane_id() < a.rows && j + lane_id() % PANEL<T> < a.cols)
        for (int i = 0; i < 32; i += 128 / sizeof(T)) prefetch(&a((threadIdx.x & -32) + i, j + lane_id() % PANEL<T>));
}
