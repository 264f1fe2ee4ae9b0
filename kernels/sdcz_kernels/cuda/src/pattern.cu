// The steps of transposing a checked pattern that are not the sort.
#include "warp.cuh"

__global__ void expand_rows(const int* ptr, int rows, int* row_of) {
    for_each_entry(ptr, rows, 0, [=](int row, int k, bool) { row_of[k] = row; });
}

// `order` lists the entries by column. It becomes their positions in the caller's values, through `source` if any.
__global__ void follow_order(int* order, int count, const int* row_of, const int* source, int* ind) {
    const int64 k = thread_id();
    if (k >= count) return;
    ind[k] = row_of[order[k]];
    if (source) order[k] = source[order[k]];
}
