// P A = L U for matrices that fit in the registers of a part of a warp.
//
// Work:  Lanes lanes to a matrix and a row to a lane. Rows swap only their labels, and move when they are stored.
// Needs: at most Lanes rows and Cols columns, which is no more; unit row stride; blocks of LU_SMALL_THREADS.
// Bits:  the same on every run.
#include "dense/pivoting.cuh"

template <typename T, int Lanes, int Cols>
__global__ void __launch_bounds__(LU_SMALL_THREADS) factor_small(Matrices<T> all, Batch<int> pivots, int* info, int count) {
    __shared__ T finished[Cols][LU_SMALL_THREADS];  // by the thread that holds the row
    __shared__ int holders[LU_SMALL_THREADS];
    const int64 member = thread_id() / Lanes;
    const int lane = threadIdx.x % Lanes, m = all.rows;
    T* a = all.members[min(member, int64(count - 1))] + lane;
    int place = lane < m ? lane : -1, swap = lane, first_zero = 0;
    T row[Cols];
    const T* source = a;
#pragma unroll
    for (int j = 0; j < Cols; ++j, source += all.col_stride) row[j] = lane < m && j < all.cols ? *source : T{};

    sweep_columns<Cols, (Cols < 8 ? Cols : Cols == 8 ? 4 : 8)>(all.cols, [&](int k, auto width) {
        const int owner = elect<Lanes>(claim_of(row[0], place, k, pivots.first));
        const int elected = shuffle(place, owner, Lanes), other = k < m ? elected : k;
        const T pivot = shuffle(row[0], owner, Lanes);
        const Reciprocal<T> divisor = accept_pivot(k < m ? pivot : make<T>(1), k, first_zero);
        if (lane == k) swap = other;
        place = after_swap(place, k, other);
        const T factor = place > k ? divisor.times(row[0]) : T{};
        finished[k][threadIdx.x] = place > k ? factor : row[0];
#pragma unroll
        for (int j = 1; j < width.value; ++j) row[j - 1] = multiply_add(-factor, shuffle(row[j], owner, Lanes), row[j]);
    });

    if (lane < m) holders[threadIdx.x - lane + place] = threadIdx.x;
    __syncwarp();
    if (member >= count || lane >= m) return;
    const int holder = holders[threadIdx.x];
#pragma unroll
    for (int j = 0; j < Cols; ++j, a += all.col_stride)
        if (j < all.cols) *a = finished[j][holder];
    if (pivots.first && lane < all.cols) pivots[member][lane] = swap + 1;
    if (lane == 0) info[member] = first_zero;
}
