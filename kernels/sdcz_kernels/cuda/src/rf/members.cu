// Moves and inspects the arrays of a batch of factorizations.
//
// Work: a thread to an element; `interleave` transposes 32 elements of 32 members through shared memory.
// Bits: the same on every run: the only atomics take a minimum or a maximum.
#include "batch.cuh"
#include "rf/pivots.cuh"

// An array for each member, with the elements of `lanes` members side by side. Mirrors the struct in cuda/refactor.pyx.
struct Packed {
    Value* data;
    int64 length;
    int lanes;

    __device__ Value& operator()(int member, int64 i) const { return data[(member / lanes * length + i) * lanes + member % lanes]; }
};

// Copies one column of each member into `packed`, from its element `offset` on, or `back`. Element i comes from
// row order[i], if there is an order.
__global__ void interleave(Matrices<double> a, const int* order, int column, int members, Packed packed, int offset, int back) {
    __shared__ double square[32][33];
    const int across = (a.rows + 31u) / 32, top = blockIdx.x % across * 32, left = blockIdx.x / across * 32;
    for (int phase = 0; phase < 2; ++phase) {
        const bool on_packed = phase != back, across_members = on_packed && packed.lanes > 1;
#pragma unroll
        for (int k = threadIdx.x / 32; k < 32; k += 8) {
            const int i = across_members ? k : lane_id(), j = across_members ? lane_id() : k;
            if (i >= a.rows - top || j >= members - left) continue;
            Value& cell = packed(left + j, int64(offset) + top + i);
            if (phase == 0) square[i][j] = on_packed ? cell.value() : a[left + j](order ? order[top + i] : top + i, column);
            else if (on_packed) cell.publish(square[i][j]);
            else a[left + j](top + i, column) = square[i][j];
        }
        __syncthreads();  // the square is written
    }
}

// Mirrors the struct in refactor.pxd.
struct Indices {
    const int* arrays[4];
    int64 lengths[4];
};

// Lowers *first, which starts at -1, to each difference: its array in the high word, its position in the low one.
__global__ void compare(Indices given, Indices kept, uint64* first) {
    for (int a = 0; a < 4; ++a)
        for (int64 i = thread_id(); given.arrays[a] && i < kept.lengths[a]; i += thread_count())
            if (given.arrays[a][i] != kept.arrays[a][i]) atomicMin(first, uint64(a) << 32 | i);
}

// Mirrors the struct in refactor.pxd.
struct Factored {
    const int *ptr, *ind, *diagonal, *source;
    int rows;
};

// With a warp to a row of a member. Stage 0 finds the row sums of |U|. Stage 1 raises the member's growth, which
// starts at 0, to the row's sum of |L| |U| over that of |A|; as integers, such numbers keep their order and NaN is largest.
__global__ void sum_rows(Factored m, const int* cell_of, int members, Packed factors, Packed given, int stage, double* all_sums,
                         uint64* growth) {
    const int64 member = thread_id() / 32 / m.rows, row = thread_id() / 32 % m.rows;
    if (member >= members) return;
    double* sums = all_sums + member * m.rows;
    double product = 0, matrix = 0;
    for (int64 e = int64(stage ? m.ptr[row] : m.diagonal[row]) + lane_id(); e < m.ptr[row + 1]; e += 32) {
        product += fabs(factors(member, cell_of ? cell_of[e] : e).value()) * (m.ind[e] < row ? sums[m.ind[e]] : 1);
        if (stage && m.source[e] >= 0) matrix += fabs(given(member, m.source[e]).value());
    }
    product = group_sum(product), matrix = group_sum(matrix);
    if (lane_id() == 0 && !stage) sums[row] = product;
    if (lane_id() == 0 && stage) atomicMax(growth + member, uint64(__double_as_longlong(product / matrix)));
}
