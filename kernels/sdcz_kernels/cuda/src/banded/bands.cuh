// Band systems, and one step of Gaussian elimination on a small matrix that a thread holds.
//
// Every product is an explicit multiply_add, so that the compiler has nothing to contract and two kernels that repeat
// an elimination get the same pivots.
#pragma once
#include "value.cuh"

// Mirrors the struct in banded.pxd.
template <typename T>
struct Bands {
    T* diagonals[5];
    T* x;
    int rows, count, row_stride, band_stride, x_stride, reach, pivoting, interleaved;
};

template <typename T> __device__ inline T times(T a, T b) { return multiply_add(a, b, T{}); }
template <typename T> __device__ inline T less_product(T c, T a, T b) { return multiply_add(-a, b, c); }

template <typename R> __device__ inline R inverse(R a) { return 1 / a; }

template <typename R>
__device__ inline Complex<R> inverse(Complex<R> a) {
    const R scale = 1 / taxicab(a), re = a.re * scale, im = a.im * scale;
    const R factor = scale / fma(re, re, im * im);
    return {re * factor, -im * factor};
}

// Clears column k below row k, and leaves row k divided by its pivot. Unroll is FULLY, or 1 for a matrix too large for
// registers. The loops' bounds do not depend on k, or they would be unrolled before k is known and index at run time.
template <int Unroll, typename T, int Rows, int Columns>
__device__ inline void eliminate(T (&w)[Rows][Columns], int k, bool pivoting = true) {
#pragma unroll Unroll
    for (int i = 1; i < Rows; ++i) {
        if (i <= k) continue;
        const bool larger = pivoting && taxicab(w[i][k]) > taxicab(w[k][k]);
#pragma unroll
        for (int j = 0; j < Columns; ++j) {
            if (j < k) continue;
            const T upper = w[k][j], lower = w[i][j];
            w[k][j] = larger ? lower : upper;
            w[i][j] = larger ? upper : lower;
        }
    }
    const T scale = inverse(w[k][k]);
#pragma unroll Unroll
    for (int j = 1; j < Columns; ++j) {
        if (j <= k) continue;
        w[k][j] = times(w[k][j], scale);
#pragma unroll
        for (int i = 1; i < Rows; ++i)
            if (i > k) w[i][j] = less_product(w[i][j], w[i][k], w[k][j]);
    }
}

constexpr int FULLY = 64;  // more than any of those loops runs
