// Solves a wide batch of interleaved band systems by plain Gaussian elimination.
//
// Work:     a thread to a system, so that a warp's loads are adjacent. Rows are loaded several at a time, ahead of the
//           chain of divisions. U, scaled to a unit diagonal, goes to scratch memory, a diagonal after another.
// Progress: no thread waits for another.
// Bits:     the same on every run.
#include "banded/bands.cuh"
#include "warp.cuh"

template <typename T, int Reach>
struct System {
    static constexpr int W = 2 * Reach, AHEAD = sizeof(T) * Reach > 8 ? 2 : 4;
    const Bands<T>& a;
    T* factors;
    const int64 index;

    __device__ T& entry(int j, int64 row) const { return (j > W ? a.x : a.diagonals[j])[row * a.row_stride + index]; }
    __device__ T& upper(int j, int64 row) const { return factors[(int64(j) * a.rows + row) * a.count + index]; }
    __device__ bool fills(int j) const { return j < Reach || a.pivoting; }

    // The row's entries from column row - Reach + skip on, and then its right-hand side. Past the end, all zeros.
    __device__ void load(int64 row, int skip, T (&target)[W + 2]) const {
#pragma unroll
        for (int j = 0; j <= W; ++j)
            target[j] = j + skip <= W && max(row, row + j + skip - Reach) < a.rows ? entry(j + skip, row) : T{};
        target[W + 1] = row < a.rows ? entry(W + 1, row) : T{};
    }

    __device__ void factor() const {
        T w[Reach + 1][W + 2];  // the rows that can hold the next pivot
#pragma unroll
        for (int i = 0; i < Reach; ++i) load(i, Reach - i, w[i]);
        for (int64 top = 0; top < a.rows; top += AHEAD) {
            T next[AHEAD][W + 2];
#pragma unroll
            for (int k = 0; k < AHEAD; ++k) load(top + k + Reach, 0, next[k]);
#pragma unroll
            for (int k = 0; k < AHEAD; ++k)
                if (top + k < a.rows) step(top + k, next[k], w);
        }
    }

    __device__ void step(int64 row, const T (&entering)[W + 2], T (&w)[Reach + 1][W + 2]) const {
#pragma unroll
        for (int j = 0; j < W + 2; ++j) w[Reach][j] = entering[j];
        eliminate<FULLY>(w, 0, a.pivoting);
#pragma unroll
        for (int j = 0; j < W; ++j)
            if (fills(j)) upper(j, row) = w[0][j + 1];
        entry(W + 1, row) = w[0][W + 1];
#pragma unroll
        for (int i = 0; i < Reach; ++i)
#pragma unroll
            for (int j = 0; j < W + 2; ++j) w[i][j] = j < W ? w[i + 1][j + 1] : j == W ? T{} : w[i + 1][j];
    }

    __device__ void substitute() const {
        T known[W] = {};
        for (int bottom = a.rows - 1; bottom >= 0; bottom -= AHEAD) {
            T u[AHEAD][W + 1];
#pragma unroll
            for (int k = 0; k < AHEAD; ++k)
#pragma unroll
                for (int j = 0; j <= W; ++j)
                    u[k][j] = k > bottom ? T{} : j == W ? entry(W + 1, bottom - k) : fills(j) ? upper(j, bottom - k) : T{};
#pragma unroll
            for (int k = 0; k < AHEAD; ++k) {
                T sum = u[k][W];
#pragma unroll
                for (int j = W - 1; j >= 0; --j) sum = less_product(sum, u[k][j], known[j]);
#pragma unroll
                for (int j = W - 1; j >= 0; --j) known[j] = j ? known[j - 1] : sum;
                if (k <= bottom) entry(W + 1, bottom - k) = sum;
            }
        }
    }
};

template <typename T, int Reach>
__global__ void sweep(Bands<T> a, T* factors) {
    if (thread_id() >= a.count) return;
    const System<T, Reach> system{a, factors, thread_id()};
    system.factor();
    system.substitute();
}
