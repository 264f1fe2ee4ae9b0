// Conversions that need no sort.
#include "convert/entries.cuh"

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

template <typename Word>
__global__ void unsort_words(const int* order, int length, const Word* source, Word* target) {
    for (int64 k = thread_id(); k < length; k += thread_count())
        target[min(unsigned(order[k]), length - 1u)] = source[k];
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
