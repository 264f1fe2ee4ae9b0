// One sweep of c = alpha op(a) b + beta c over a CSR matrix a, and the ways to stage its entries.
#pragma once
#include "products/tiles.cuh"

// Mirrors the struct in tiling.pxd.
template <typename T>
struct Sweep {
    Scalar<T> alpha, beta;
    Csr<T> a;
    Dense<T> b, c;
    void* extra;      // a gather's flag that b was packed, or a scatter's Tally for each element of c; may be null
    int least, most;  // only entries whose column less their row lies in this range count
    int conjugate_a, conjugate_b;
};

// Calls use(k, fetch(column), value) for `Items` places of the stage to a thread. They are filled with `count`
// entries from `first` on and then with copies of the last. That spares each load a condition.
template <int Items, typename T, typename Fetch, typename Use>
__device__ inline void load_items(const Csr<T>& a, int first, int count, Fetch fetch, Use use) {
    int column[Items];
    T value[Items];
    decltype(fetch(0)) fetched[Items];
    const auto at = [=](int i) { return first + min(int(threadIdx.x) + i * PRODUCT_THREADS, count - 1); };
#pragma unroll
    for (int i = 0; i < Items; ++i) column[i] = load_once(a.ind + at(i));
#pragma unroll
    for (int i = 0; i < Items; ++i) value[i] = load_once(a.values + at(i));
#pragma unroll
    for (int i = 0; i < Items; ++i) fetched[i] = fetch(int(unsigned(column[i]) - a.base));
#pragma unroll
    for (int i = 0; i < Items; ++i) use(threadIdx.x + i * PRODUCT_THREADS, fetched[i], value[i]);
}

template <typename T, typename Fetch, typename Use>
__device__ inline void load_pass(const Csr<T>& a, int first, int count, Fetch fetch, Use use) {
    if (count <= PRODUCT_THREADS) load_items<1>(a, first, count, fetch, use);
    else load_items<ITEMS<T>>(a, first, count, fetch, use);
}

// What the Actions that stage columns and values have in common.
template <typename T>
struct StagedEntries : Walker {
    using Job = Sweep<T>;
    const Job& job;
    const bool conjugates;

    struct Stage {
        T values[PRODUCT_THREADS * ITEMS<T>];
        int columns[PRODUCT_THREADS * ITEMS<T>];
    };

    __device__ StagedEntries(const Job& job, bool conjugates) : job(job), conjugates(conjugates) {}

    __device__ static Stage& staged() {
        __shared__ Stage stage;
        return stage;
    }

    __device__ void stage(int first, int count) {
        load_pass(job.a, first, count, [](int column) { return column; }, [&](int k, int column, T value) {
            staged().columns[k] = column;
            staged().values[k] = conjugate(value, conjugates);
        });
    }

    __device__ bool counts(int row, int column) const { return job.least <= column - row && column - row <= job.most; }
};
