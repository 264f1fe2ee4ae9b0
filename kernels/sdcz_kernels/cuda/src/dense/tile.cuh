// Pieces of a matrix in shared memory, and substitution with a triangle that is held there.
#pragma once
#include "dense/common.cuh"

// Lines are padded so that each lane can read its own, 16 bytes at a time, without bank conflicts.
template <typename T, int Lines, int Length>
struct __align__(16) Tile {
    static constexpr int PITCH = Length + 16 / sizeof(T);
    T at[Lines][PITCH];

    // A triangle keeps each divisor on its diagonal and in the padding.
    __device__ void set_divisor(int k, Reciprocal<T> divisor) { at[k][k] = divisor.inverse, at[k][Length] = make<T>(divisor.scale); }
    __device__ Reciprocal<T> divisor(int k) const { return {real_part(at[k][Length]), at[k][k]}; }
};

// Forward substitution in registers. Line k of the tile holds the coefficients of x[k] in the later equations.
template <typename T, int Lines, int N>
__device__ inline void substitute(T (&x)[N], const Tile<T, Lines, N>& triangle, int size) {
#pragma unroll
    for (int k = 0; k < N; ++k) {
        if (k == size) break;
        x[k] = triangle.divisor(k).times(x[k]);
#pragma unroll
        for (int i = k + 1; i < N; ++i) x[i] = multiply_add(triangle.at[k][i], -x[k], x[i]);
    }
}

// One warp copies a(i, k) to element k of line i, with zeros beyond a. Its lanes run along the unit stride.
template <int Count, typename T, int Lines, int N>
__device__ inline void load_lines(Tile<T, Lines, N>& tile, Dense<T> a, bool conjugated) {
    constexpr int EACH = Count * N / 32;
    const bool down = a.row_stride == 1 || a.row_stride == -1;
    const int i = down ? lane_id() % Count : lane_id() / N, k = down ? lane_id() / Count : lane_id() % N;
    const int stride = down ? 32 / Count : 32 / N;
    const int left = i >= a.rows || k >= a.cols ? 0 : (int(down ? a.cols - k : a.rows - i) + stride - 1) / stride;
    const int64 step = stride * (down ? a.col_stride : a.row_stride);
    const T* source = &a(i, k);
    T values[EACH];
#pragma unroll
    for (int e = 0; e < EACH; ++e, source += step) values[e] = e < left ? *source : T{};
    T* target = &tile.at[0][0] + i * tile.PITCH + k;
#pragma unroll
    for (int e = 0; e < EACH; ++e, target += down ? stride : stride * tile.PITCH) *target = conjugate(values[e], conjugated);
}
