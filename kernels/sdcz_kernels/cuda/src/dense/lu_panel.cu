// P A = L U for the panel of each matrix that starts at (first, first). Rows are swapped inside the panel alone.
//
// Work:  a block to a matrix.
// Needs: unit row stride; `info` as the earlier panels left it.
// Bits:  the same on every run.
#include "dense/pivoting.cuh"

__device__ inline void note_first_zero(int* info, int first, int first_zero) {
    if (threadIdx.x == 0 && (first == 0 || (first_zero && !*info))) *info = first_zero ? first + first_zero : 0;
}

// A thread holds a row in registers, so there must be one for each. Rows swap their labels, and move at the end.
template <typename T>
__global__ void __launch_bounds__(512) factor_panel(Matrices<T> all, int first, Batch<int> pivots, int* info) {
    constexpr int N = PANEL<T>;
    __shared__ __align__(16) T pivot_row[N];
    const int rows = all.rows - first, cols = min(all.cols - first, N), steps = min(rows, cols);
    T* a = all.members[blockIdx.x] + first * all.col_stride + first;
    const int own = threadIdx.x;
    int place = own < rows ? own : -1, swap = 0, first_zero = 0;
    T row[N];
#pragma unroll
    for (int j = 0; j < N; ++j) row[j] = own < rows && j < cols ? a[j * all.col_stride + own] : T{};

    sweep_columns<N, N / LU_PHASES>(cols, [&](int k, auto width) {
        const int elected = elect_in_block(claim_of(row[0], place, k, pivots.first)), other = k < rows ? elected : k;
        if (own == k) swap = other;
        place = after_swap(place, k, other);
        if (place == k) {
#pragma unroll
            for (int j = 0; j < width.value; ++j) pivot_row[j] = row[j];
        }
        __syncthreads();
        const Reciprocal<T> divisor = accept_pivot(k < rows ? pivot_row[0] : make<T>(1), k, first_zero);
        const T factor = place > k ? divisor.times(row[0]) : T{};
        if (own < rows) a[k * all.col_stride + own] = place > k ? factor : row[0];
#pragma unroll
        for (int j = 1; j < width.value; ++j) row[j - 1] = multiply_add(-factor, pivot_row[j], row[j]);
    });

    const int moving = own < rows && place != own ? cols : 0;
#pragma unroll
    for (int j = 0; j < N; ++j) row[j] = j < moving ? a[j * all.col_stride + own] : T{};
    __syncthreads();
#pragma unroll
    for (int j = 0; j < N; ++j)
        if (j < moving) a[j * all.col_stride + place] = row[j];
    if (pivots.first && own < steps) pivots[blockIdx.x][first + own] = first + swap + 1;
    note_first_zero(info + blockIdx.x, first, first_zero);
}

// Works in memory, for any number of rows.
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
    note_first_zero(info + blockIdx.x, first, first_zero);
}
