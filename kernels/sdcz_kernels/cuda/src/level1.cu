// Routines on one sparse vector x. y[x] means the elements of y at the indices of x.
//
// Work: a thread to an entry, except in the sums.
// Bits: the same on every run; sums follow a fixed tree.
#include "views.cuh"
#include "warp.cuh"

// Calls visit(entry of x, its element of y) for this thread's entry.
template <typename T, typename Visit>
__device__ inline void with_entry(SparseVector<T> x, T* y, Visit visit) {
    const int64 k = thread_id();
    if (k < x.nnz) visit(x.values[k], y[x.ind[k] - x.base]);
}

template <typename T>
__global__ void axpy(Scalar<T> alpha, SparseVector<T> x, T* y) {
    with_entry(x, y, [&](T& sparse, T& dense) { dense = multiply_add(alpha.get(), sparse, dense); });
}

template <typename T>
__global__ void gather(T* y, SparseVector<T> x, int clear) {
    with_entry(x, y, [&](T& sparse, T& dense) {
        sparse = dense;
        if (clear) dense = T{};
    });
}

template <typename T>
__global__ void scatter(SparseVector<T> x, T* y) {
    with_entry(x, y, [](T& sparse, T& dense) { dense = sparse; });
}

template <typename T>
__global__ void rotate(SparseVector<T> x, T* y, Scalar<T> c, Scalar<T> s) {
    with_entry(x, y, [&](T& sparse, T& dense) {
        const T a = sparse, b = dense, cosine = c.get(), sine = s.get();
        sparse = cosine * a + sine * b;
        dense = cosine * b - sine * a;
    });
}

// sums[block] = this block's share of x . y[x]. With no y, the share of the plain sum of x's values.
template <typename T>
__global__ void dot(SparseVector<T> x, int conjugated, const T* y, T* sums) {
    T sum{};
#pragma unroll 4
    for (int64 k = thread_id(); k < x.nnz; k += thread_count())
        sum += y ? conjugate(x.values[k], conjugated) * y[x.ind[k] - x.base] : x.values[k];
    sum = block_sum(sum);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// y = alpha a x + beta y. A block of 256 threads takes `outputs` rows of a and deals out the entries of x. Adjacent
// threads take adjacent rows if those are adjacent in memory, and adjacent entries if not.
template <typename T>
__global__ void gemv(Scalar<T> alpha, Dense<T> a, int conjugated, SparseVector<T> x, Scalar<T> beta, T* y, int outputs) {
    __shared__ T shares[256];
    const int slices = 256 / outputs;
    const int output = a.row_stride == 1 ? threadIdx.x % outputs : threadIdx.x / slices;
    const int slice = a.row_stride == 1 ? threadIdx.x / outputs : threadIdx.x % slices;
    const int64 row = int64(blockIdx.x) * outputs + output;
    T sum{};
    if (row < a.rows) {
#pragma unroll 4
        for (int64 k = slice; k < x.nnz; k += slices)
            sum = multiply_add(conjugate(a(row, x.ind[k] - x.base), conjugated), x.values[k], sum);
    }
    shares[slice * outputs + output] = sum;
    __syncthreads();
    if (slice != 0 || row >= a.rows) return;
    for (int other = 1; other < slices; ++other) sum += shares[other * outputs + output];
    blend(y + row, alpha.get() * sum, beta.get());
}
