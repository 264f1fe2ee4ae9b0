// Conversions that need no sort, and the steps that deal entries into the segments that segments.cu then sorts.
#include "convert/entries.cuh"
#include "ptx.cuh"

__global__ void write_identity(int* order, int length) {
    for (int64 k = thread_id(); k < length; k += thread_count()) order[k] = k;
}

__global__ void __launch_bounds__(256) write_rows(Csr<void> a, int* row_of) {
    for_each_share(stored_entries(a), [&](const Share share) {
        int rows[Share::ITEMS];
        share.find_rows(a, rows);
#pragma unroll
        for (int i = 0; i < Share::ITEMS; ++i)
            if (share.has(i)) row_of[share.at(i)] = rows[i] + a.base;
    });
}

__global__ void write_pointers(const int* row_of, Result<void> a) {
    const int64 row = thread_id();
    if (row <= a.rows) a.ptr[row] = a.base + (row < a.rows ? lower_bound(row_of, 0, a.nnz, row + a.base) : a.nnz);
}

template <typename Word>
__global__ void unsort_words(const int* order, int length, const Word* source, Word* target) {
    for (int64 k = thread_id(); k < length; k += thread_count())
        target[min(unsigned(order[k]), length - 1u)] = source[k];
}

// Deals the entries of `a` by their index, which is skipped if out of range. Without pointers, `a` is a list of a.nnz.
// Mirrors the struct in segments.pyx.
struct Deal {
    Csr<void> a;
    const int* keys;  // what each entry is later sorted by; null for its row

    __device__ int entries() const { return keys ? a.nnz : stored_entries(a); }

    __device__ void load_buckets(const Share& share, unsigned (&buckets)[Share::ITEMS]) const {
#pragma unroll
        for (int i = 0; i < Share::ITEMS; ++i) buckets[i] = share.has(i) ? unsigned(a.ind[share.at(i)]) - a.base : ~0u;
    }
};

__global__ void __launch_bounds__(256) count_buckets(Deal job, int* counts) {
    for_each_share(job.entries(), [&](const Share share) {
        unsigned buckets[Share::ITEMS];
        job.load_buckets(share, buckets);
        for (const unsigned bucket : buckets)
            if (bucket < job.a.cols) atomicAdd(counts + bucket, 1);
    });
}

// t.ptr[b + 1] moves from the start of bucket b to its end. Records land in any order, but each names its position.
__global__ void __launch_bounds__(256) fill_buckets(Deal job, Result<void> t, uint64* records) {
    if (thread_id() == 0) t.ptr[0] = t.base;
    for_each_share(job.entries(), [&](const Share share) {
        unsigned slots[Share::ITEMS];
        int keys[Share::ITEMS];
        job.load_buckets(share, slots);
        for (unsigned& slot : slots) slot = slot < job.a.cols ? atomicAdd(t.ptr + 1 + slot, 1) : ~0u;
        if (!job.keys) share.find_rows(job.a, keys);
#pragma unroll
        for (int i = 0; i < Share::ITEMS; ++i) {
            if (slots[i] == ~0u) continue;
            const unsigned key = job.keys ? job.keys[share.at(i)] : keys[i] + t.base;
            records[slots[i] - t.base] = uint64(key) << 32 | share.at(i);
        }
    });
}

// d.row_stride is 1.
template <typename T>
__global__ void clear_dense(Dense<T> d) {
    for (int64 k = thread_id(); k < d.rows * d.cols; k += thread_count()) d.data[k + k / d.rows * (d.col_stride - d.rows)] = T{};
}

// Right for each row whose indices ascend. The others, which may repeat a column, are marked for `add_marked_rows`.
template <typename T>
__global__ void __launch_bounds__(256) spread_entries(Csr<T> a, Dense<T> d, bool* marks) {
    for_each_share(stored_entries(a), [&](const Share share) {
        int rows[Share::ITEMS];
        share.find_rows(a, rows);
#pragma unroll
        for (int i = 0; i < Share::ITEMS; ++i) {
            if (!share.has(i)) break;
            const int k = share.at(i), index = a.ind[k];
            if (k && k + a.base > a.ptr[rows[i]] && index <= a.ind[k - 1]) marks[rows[i]] = true;
            if (unsigned(index) - a.base < a.cols) d(rows[i], index - a.base) = a.values[k];
        }
    });
}

// A warp adds up a row in the order of its entries, so the bits repeat.
template <typename T>
__global__ void add_marked_rows(Csr<T> a, Dense<T> d, const bool* marks) {
    const int64 row = thread_id() / 32;
    if (row >= a.rows || !marks[row]) return;
    const int entries = stored_entries(a), start = start_of(a, row, entries), end = start_of(a, row + 1, entries);
    const auto column_at = [&](int64 k) { return k < end && unsigned(a.ind[k]) - a.base < a.cols ? a.ind[k] - a.base : -1; };
    for (int64 k = int64(start) + lane_id(); k < end; k += 32)
        if (column_at(k) >= 0) d(row, column_at(k)) = T{};
    for (int64 k = int64(start) + lane_id(); k - lane_id() < end; k += 32) {
        int column = column_at(k);
        T term = column < 0 ? T{} : a.values[k];
        combine_equal(column, term);
        __syncwarp();  // another lane may have written this element last
        if (column >= 0) d(row, column) += term;
    }
}
