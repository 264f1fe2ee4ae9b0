// P A = L U for matrices that fit in the registers of a part of a warp.
//
// Work:  Lanes lanes to a matrix and Rows rows to a lane. Rows swap only their labels, and move when they are stored.
// Needs: at most Lanes Rows rows and Cols columns, which is no more; unit row stride.
// Bits:  the same on every run.
#include "dense/pivoting.cuh"

template <typename T, int Rows, int Cols>
__device__ inline T entry_of(const T (&rows)[Rows][Cols], int which, int j) {
    T entry = rows[0][j];
#pragma unroll
    for (int r = 1; r < Rows; ++r) entry = which == r ? rows[r][j] : entry;
    return entry;
}

template <typename T, int Lanes, int Rows, int Cols, int Threads>
__global__ void __launch_bounds__(Threads) factor_small(Matrices<T> all, Batch<int> pivots, int* info, int count) {
    __shared__ T finished[Cols][Rows][Threads];  // by the lane that holds the row
    __shared__ int holders[Rows][Threads], swaps[Rows][Threads];
    __shared__ __align__(16) T pivot_rows[LU_SHARED_ROW ? Threads / Lanes : 1][Cols + 16 / sizeof(T)];
    const int64 member = thread_id() / Lanes;
    const int lane = threadIdx.x % Lanes, leader = threadIdx.x - lane, m = all.rows;
    T* a = all.members[min(member, int64(count - 1))] + lane;
    T rows[Rows][Cols];
    int place[Rows], first_zero = 0;
#pragma unroll
    for (int r = 0; r < Rows; ++r) place[r] = lane + r * Lanes < m ? lane + r * Lanes : -1;
    const T* source = a;
#pragma unroll
    for (int j = 0; j < Cols; ++j, source += all.col_stride)
#pragma unroll
        for (int r = 0; r < Rows; ++r) rows[r][j] = place[r] >= 0 && j < all.cols ? source[r * Lanes] : T{};

    sweep_columns<Cols, Cols < 4 * LU_PHASES ? Cols / 4 : Cols / LU_PHASES>(all.cols, [&](int k, auto width) {
        Claim best = claim_of(rows[0][0], place[0], k, pivots.first);
        int which = 0;
#pragma unroll
        for (int r = 1; r < Rows; ++r)
            if (const Claim claim = claim_of(rows[r][0], place[r], k, pivots.first); claim.beats(best)) best = claim, which = r;
        const int owner = elect<Lanes>(best), elected = shuffle(best.place, owner, Lanes), other = k < m ? elected : k;
        T* pivot_row = pivot_rows[LU_SHARED_ROW ? threadIdx.x / Lanes : 0];
        if constexpr (LU_SHARED_ROW) {
            __syncwarp();
#pragma unroll
            for (int r = 0; r < Rows; ++r)
                if (lane == owner && which == r) {
#pragma unroll
                    for (int j = 0; j < width.value; ++j) pivot_row[j] = rows[r][j];
                }
            __syncwarp();
        }
        const auto of_pivot = [&](int j) { return LU_SHARED_ROW ? pivot_row[j] : shuffle(entry_of(rows, which, j), owner, Lanes); };
        const T pivot = of_pivot(0);
        const Reciprocal<T> divisor = accept_pivot(k < m ? pivot : make<T>(1), k, first_zero);
        if (lane == 0) swaps[k / Lanes][leader + k % Lanes] = other;
        T factor[Rows];
#pragma unroll
        for (int r = 0; r < Rows; ++r) {
            place[r] = after_swap(place[r], k, other);
            factor[r] = place[r] > k ? divisor.times(rows[r][0]) : T{};
            finished[k][r][threadIdx.x] = place[r] > k ? factor[r] : rows[r][0];
        }
#pragma unroll
        for (int j = 1; j < width.value; ++j) {
            const T u = of_pivot(j);
#pragma unroll
            for (int r = 0; r < Rows; ++r) rows[r][j - 1] = multiply_add(-factor[r], u, rows[r][j]);
        }
    });

#pragma unroll
    for (int r = 0; r < Rows; ++r)
        if (place[r] >= 0) holders[place[r] / Lanes][leader + place[r] % Lanes] = r * Threads + threadIdx.x;
    __syncwarp();
    if (member >= count) return;
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
        const int i = lane + r * Lanes;
        if (i >= m) break;
        const T* held = &finished[0][0][0] + holders[r][threadIdx.x];
        T* target = a + r * Lanes;
#pragma unroll
        for (int j = 0; j < Cols; ++j, target += all.col_stride)
            if (j < all.cols) *target = held[j * Rows * Threads];
        if (pivots.first && i < all.cols) pivots[member][i] = swaps[r][threadIdx.x] + 1;
    }
    if (lane == 0) info[member] = first_zero;
}
