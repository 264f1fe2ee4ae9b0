// The colours that a sequential greedy pass would give: a random order would need 5 for a grid that takes 2.
//
// Work:  a thread to a row, which waits for its earlier neighbours. Colours pass through shared memory inside a block.
//        A row with too many neighbours for a 64-bit mask gets its whole warp, once the warp's earlier rows are done.
// Needs: `cells`, *ticket and *highest blank. See dataflow.cuh.
#include "convert/entries.cuh"
#include "dataflow.cuh"

constexpr int THREADS = 256, MASK_WORDS = 128;

// The entries of a row in the matrix and then in its transpose.
struct Neighbours {
    int start, in_a, transposed_start, count;

    __device__ unsigned operator()(const Csr<void>& a, const Csr<void>& t, int k) const {
        return k < in_a ? unsigned(a.ind[start + k]) - a.base : unsigned(t.ind[transposed_start + k - in_a]) - t.base;
    }
};

__device__ inline Neighbours neighbours_of(const Csr<void>& a, const Csr<void>& t, int row) {
    const int entries = stored_entries(a), start = start_of(a, row, entries), other = t.ptr[row] - t.base;
    const int in_a = max(start_of(a, row + 1, entries) - start, 0);
    return {start, in_a, other, int(min(int64(in_a) + max(t.ptr[row + 1] - t.ptr[row], 0), 0x7fffff00ll))};
}

// How many rows are coloured greedily.
template <typename R>
__device__ inline int greedy_rows(Scalar<R> fraction, int rows) {
    return ceil(fmin(fmax(double(fraction.get()), 0.0), 1.0) * rows);
}

template <typename R>
__global__ void __launch_bounds__(THREADS) color_rows(Csr<void> a, Csr<void> t, Scalar<R> fraction, Cell<int>* cells, unsigned* ticket, int* highest) {
    __shared__ Cell<int> near[THREADS];
    __shared__ unsigned masks[THREADS / 32][MASK_WORDS];
    near[threadIdx.x] = Cell<int>::expecting(true);
    const unsigned top = draw(ticket) * THREADS, row = top + threadIdx.x;
    const auto color_of = [&](unsigned other) {  // negative while it is blank
        return int(peek((other >= top ? near + (other - top) : cells + other)->words));
    };

    bool done = row >= greedy_rows(fraction, a.rows);
    const Neighbours own = done ? Neighbours{} : neighbours_of(a, t, row);
    uint64 used = 0;
    int color = -1, next = 0;
    while (const unsigned unfinished = __ballot_sync(WARP, !done)) {
        const int before = next, leader = __ffs(unfinished) - 1;
        for (; !done && own.count < 64 && next < own.count; ++next) {
            const unsigned other = own(a, t, next);
            const int taken = other < row ? color_of(other) : 64;
            if (taken < 0) break;
            if (taken < 64) used |= 1ull << taken;
        }
        if (!done && next == own.count) color = __ffsll(~used) - 1;

        if (shuffle(own.count, leader) >= 64) {
            const unsigned its_row = row - lane_id() + leader;
            const Neighbours its = neighbours_of(a, t, its_row);
            unsigned* mask = masks[threadIdx.x / 32];
            int least = -1;
            for (int window = 0; least < 0; window += 32 * MASK_WORDS) {
                for (int w = lane_id(); w < MASK_WORDS; w += 32) mask[w] = 0;
                __syncwarp();
                for (int k = lane_id(); k < its.count; k += 32) {
                    const unsigned other = its(a, t, k);
                    if (other >= its_row) continue;
                    int taken;
                    while ((taken = color_of(other)) < 0) keep_waiting();
                    if (unsigned(taken - window) < 32 * MASK_WORDS) atomicOr(mask + (taken - window) / 32, 1u << taken % 32);
                }
                __syncwarp();
                int free = 0x7fffffff;
                for (int w = lane_id(); w < MASK_WORDS; w += 32)
                    if (~mask[w]) free = min(free, window + 32 * w + __ffs(~mask[w]) - 1);
                free = -warp_max(-free);
                if (free != 0x7fffffff) least = free;
            }
            if (lane_id() == leader) color = least;
        }

        const bool finishes = !done && color >= 0;
        if (finishes) near[threadIdx.x].publish(color), cells[row].publish(color), done = true;
        if (!__any_sync(WARP, finishes || next != before)) keep_waiting();
    }
    color = warp_max(color);
    if (lane_id() == 0 && color >= 0) atomicMax(highest, color);
}

template <typename R>
__global__ void finish_colors(int rows, int base, Scalar<R> fraction, const int* cells, const int* highest, int* colors, int* total) {
    const int64 row = thread_id();
    const int greedy = greedy_rows(fraction, rows), used = *highest + 1;
    if (row < rows) colors[row] = base + (row < greedy ? cells[row] : used + int(row - greedy));
    if (row == 0) *total = used + rows - greedy;
}

__global__ void add_base(int* rows, int count, int base) {
    if (thread_id() < count) rows[thread_id()] += base;
}
