// Copies values into and out of a batch of factorizations, and refuses new ones whose indices have changed.
//
// Work: a thread to an element; `interleave` transposes 32 elements of 32 members through shared memory.
// Bits: the same on every run: the only atomic takes a minimum.
#include "batch.cuh"
#include "rf/members.cuh"

// Mirrors the struct in refactor.pxd.
struct Indices {
    const int* arrays[4];
    int64 lengths[4];
};

// Lowers *first, which starts at -1, to each difference: its array in the high word, its position in the low one.
__global__ void compare(Indices given, Indices kept, uint64* first) {
    admit_later();
    for (int a = 0; a < 4; ++a)
        for (int64 i = thread_id(); given.arrays[a] && i < kept.lengths[a]; i += thread_count())
            if (given.arrays[a][i] != kept.arrays[a][i]) atomicMin(first, uint64(a) << 32 | i);
}

// Holds a kernel back if `compare`, just ahead of it, found a difference, and tells the host. Null pointers let it pass.
// Mirrors the struct in rf_members.pxd.
struct Guard {
    const volatile int64* difference;
    volatile int64* mailbox;

    __device__ bool passes() const {
        if (!difference) return true;
        await_earlier();
        const int64 first = *difference;
        if (thread_id() == 0) *mailbox = first;
        return first < 0;
    }
};

// Copies each member's values, in `order` if there is one, and makes `count` cells blank. A block takes 1,024.
__global__ void take_values(Guard guard, Matrices<double> a, const int* order, double* values, Value* cells, int64 count) {
    const unsigned across = (a.rows + 1023u) / 1024, member = blockIdx.x / across, first = blockIdx.x % across * 1024 + threadIdx.x;
    admit_later();
    const Dense<double> own = a[member];
    double taken[4];
#pragma unroll
    for (unsigned k = 0, i = first; k < 4; ++k, i += 256) taken[k] = i < a.rows ? own(order ? order[i] : i, 0) : 0;
    if (!guard.passes()) return;
#pragma unroll
    for (unsigned k = 0, i = first; k < 4; ++k, i += 256)
        if (i < a.rows) values[int64(member) * a.rows + i] = taken[k];
    for (int64 i = thread_id(); i < count; i += thread_count()) cells[i] = Value::expecting(true);
}

// Copies the cells to M. A block takes 1,024.
__global__ void gather_entries(const int* cell_of, int count, const double* cells, double* entries) {
    admit_later();
    const int64 first = blockIdx.x * int64(1024) + threadIdx.x;
    int at[4];
    double values[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) at[k] = cell_of[min(first + 256 * k, int64(count) - 1)];
    await_earlier();
#pragma unroll
    for (int k = 0; k < 4; ++k) values[k] = cells[at[k]];
#pragma unroll
    for (int k = 0; k < 4; ++k)
        if (first + 256 * k < count) entries[first + 256 * k] = values[k];
}

// Copies one column of each member into the 32 lanes of `packed`, from its element `offset` on, or `back`.
// Element i comes from row order[i], if there is an order.
__global__ void interleave(Guard guard, Matrices<double> a, const int* order, int column, int members, Packed packed, int offset, int back) {
    __shared__ double square[32][33];
    if (!guard.passes()) return;
    const int across = (a.rows + 31u) / 32, top = blockIdx.x % across * 32, left = blockIdx.x / across * 32;
    for (int phase = 0; phase < 2; ++phase) {
        const bool on_packed = phase != back;
#pragma unroll
        for (int k = threadIdx.x / 32; k < 32; k += 8) {
            const int i = on_packed ? k : lane_id(), j = on_packed ? lane_id() : k;
            if (i >= a.rows - top || j >= members - left) continue;
            Value& cell = packed(left + j, int64(offset) + top + i);
            if (phase == 0) square[i][j] = on_packed ? cell.value() : a[left + j](order ? order[top + i] : top + i, column);
            else if (on_packed) cell.publish(square[i][j]);
            else a[left + j](top + i, column) = square[i][j];
        }
        __syncthreads();  // the square is written
    }
}
