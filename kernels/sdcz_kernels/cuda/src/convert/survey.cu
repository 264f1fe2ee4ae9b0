// Checks the operands of a sparse product, and finds whether their rows are sorted. See terms.cuh.
#include "convert/terms.cuh"

template <typename Matrix>
__device__ inline bool any_bad_pointer(const Matrix& m) {
    bool bad = false;
    for (int64 row = thread_id(); row < m.rows; row += thread_count()) bad |= bad_pointers(m, row);
    return bad;
}

// Returns whether this thread met a fault. The sum of `descents` over all threads is the matrix's.
__device__ inline bool inspect(const Csr<float>& m, bool with_order, int& descents) {
    const int entries = stored_entries(m);
    bool bad = any_bad_pointer(m);
#pragma unroll 4
    for (int64 k = thread_id(); k < entries; k += thread_count()) {
        bad |= unsigned(m.ind[k]) - m.base >= m.cols;
        if (with_order && k) descents += m.ind[k] <= m.ind[k - 1];
    }
    for (int64 row = thread_id(); with_order && row < m.rows; row += thread_count()) {
        const int k = start_of(m, row, entries);
        if (k && k < start_of(m, row + 1, entries)) descents -= m.ind[k] <= m.ind[k - 1];
    }
    return bad;
}

// The other kernels trust the patterns unless this finds a fault.
__global__ void __launch_bounds__(256) survey_terms(SparseProduct<float> job, Survey* survey, int numeric) {
    const Csr<float>&a = job.a, &b = job.b;
    const bool twins = a.ptr == b.ptr && a.ind == b.ind && a.rows == b.rows && a.cols == b.cols && a.base == b.base && a.capacity == b.capacity;
    int descents = 0;
    bool bad = inspect(b, true, descents) | inspect(job.d, true, descents);
    if (!twins) bad |= inspect(a, false, descents);
    if (numeric) bad |= any_bad_pointer(job.c);
    if (bad) survey->faulty = true;
    descents = block_sum(descents);
    if (threadIdx.x == 0 && descents) atomicAdd(&survey->descents, descents);
}
