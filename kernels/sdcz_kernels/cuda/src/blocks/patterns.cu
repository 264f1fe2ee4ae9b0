// Work on the pattern of a block matrix alone. No block waits for another, and the results are the same on every run.
#include "blocks/views.cuh"
#include "warp.cuh"

// A warp to a row. Notes the row that holds each of the first `count` blocks, the last one where rows overlap.
// `owners` starts with all bits set.
__global__ void claim_blocks(Csr<void> a, Selection selection, int count, int* owners) {
    const int64 row = thread_id() / 32;
    if (row >= a.rows) return;
    const int2 blocks = selection.blocks(a, row);
    for (int64 k = int64(blocks.x) + lane_id(); k < min(blocks.y, count); k += 32) atomicMax(owners + k, int(row));
}

// A block that no row holds gets the key a.cols.
__global__ void column_keys(Csr<void> a, const int* owners, int count, int* keys) {
    const int64 k = thread_id();
    if (k < count) keys[k] = owners[k] < 0 ? a.cols : a.ind[k] - a.base;
}

// `order` lists the blocks by column. Gives their rows, and moves the column pointers to a's base.
__global__ void name_rows(Csr<void> a, const int* owners, const int* order, int count, int* ptr, int* ind) {
    const int64 k = thread_id();
    if (k <= a.cols) ptr[k] += a.base;
    if (k < count) ind[k] = owners[order[k]] + a.base;
}

__global__ void mark_selection(Selection selection, int base, char* wanted) {
    if (thread_id() < selection.count) wanted[selection.row(thread_id(), base)] = 1;
}

// A warp to a selected row. *fault starts with all bits set and takes the least offender: its place in the selection
// times 2^32, plus 0 for its pointers or 1 more than the position of an index.
__global__ void check_selection(Csr<void> a, Selection selection, uint64* fault) {
    const int64 nth = thread_id() / 32;
    if (nth >= selection.count) return;
    const int row = selection.row(nth, a.base);
    const int64 first = int64(a.ptr[row]) - a.base, last = int64(selection.ends[row]) - a.base;
    if (first < 0 || last < first || last > a.capacity) return void(atomicMin(fault, uint64(nth) << 32));
    for (int64 k = first + lane_id(); k < last; k += 32)
        if (unsigned(a.ind[k]) - a.base >= unsigned(a.cols)) return void(atomicMin(fault, uint64(nth) << 32 | k + 1));
}
