// Solves triangle x = alpha b for each column of b.
//
// Work:  a thread to a slot of slots.cuh. It loads its values first and only then waits, so the chain of dependent
//        rows pays for one poll and a few multiplications each. Unknowns pass through shared memory inside a block.
// Needs: `unknowns` (a cell for each slot and column) and *ticket blank; *pivot -1. See dataflow.cuh.
// Bits:  the same on every run: a row is summed only when all of it has arrived.
#include "slots.cuh"
#include "views.cuh"

// Mirrors the struct in triangular.pxd.
template <typename T>
struct Solve {
    const T* values;
    int conjugate, unit;
    Scalar<T> alpha;
    Dense<T> b, x;
};

// Division with the slow part done before the dividend is known.
template <typename T>
struct Divisor {
    T value, inverse;

    __device__ explicit Divisor(T value) : value(value), inverse(make<T>(1) / value) {}

    __device__ T into(T dividend) const {
        const T guess = dividend * inverse;
        const T quotient = multiply_add(multiply_add(-guess, value, dividend), inverse, guess);
        return is_finite(quotient) ? quotient : dividend / value;
    }
};

// This lane's share of the entries that found no slot. Such a row has its warp to itself, so it may simply wait.
template <typename T, typename CellOf>
__device__ inline T overflow_sum(const Triangle& t, const Layout& layout, const Solve<T>& system, int row, CellOf cell_of) {
    const int2 all = t.strict(row);
    const int count = all.y - all.x - WARP_ENTRIES;
    T sum{};
    for (int64 first = lane_id(); first - lane_id() < count; first += WARP_ENTRIES) {
        const Cell<T>* sources[SLOT_ENTRIES];
        Cell<T> cells[SLOT_ENTRIES];
        T values[SLOT_ENTRIES];
#pragma unroll
        for (int i = 0; i < SLOT_ENTRIES; ++i) {
            const bool exists = first + 32 * i < count;
            const int nth = exists ? first + 32 * i : 0, k = t.lower ? all.x + nth : all.y - 1 - nth;
            sources[i] = cell_of(layout.slot_of[t.ind[k]]);
            values[i] = exists ? conjugate(system.values[t.in_values(k)], system.conjugate) : T{};
            cells[i] = Cell<T>::expecting(exists);
        }
        while (!poll_all(cells, sources)) keep_waiting();
#pragma unroll
        for (int i = 0; i < SLOT_ENTRIES; ++i) sum = multiply_add(values[i], cells[i].value(), sum);
    }
    return sum;
}

template <typename T>
__device__ inline void solve_warp(const Triangle& t, const Layout& layout, const Solve<T>& system, int top, int column,
                                  Cell<T>* near, Cell<T>* far, unsigned* pivot) {
    const int own = top + threadIdx.x;
    const auto cell_of = [=](int slot) { return slot >= top ? near + (slot - top) : far + slot; };
    const Slot slot = layout.slots[own];
    const Four awaited = layout.awaited[own];
    const Four positions = layout.sources ? layout.sources[own] : Four{slot.first, slot.first + 1, slot.first + 2, slot.first + 3};
    const bool leads = slot.rank == 0;
    const int lanes = slot.row < 0 ? 0 : slot.lanes;
    T start = slot.overflows > 0 ? -overflow_sum(t, layout, system, slot.row, cell_of) : T{};

    const Cell<T>* sources[SLOT_ENTRIES];
    Cell<T> cells[SLOT_ENTRIES];
    T values[SLOT_ENTRIES];
#pragma unroll
    for (int i = 0; i < SLOT_ENTRIES; ++i) {
        const bool exists = awaited.of[i] >= 0;
        values[i] = exists ? -conjugate(system.values[positions.of[i]], system.conjugate) : T{};
        sources[i] = cell_of(max(awaited.of[i], 0));
        cells[i] = Cell<T>::expecting(exists);
    }
    const T given = leads ? system.b(slot.row, column) : T{};
    T diagonal = make<T>(1);
    if (leads && !system.unit) diagonal = slot.diagonal < 0 ? T{} : conjugate(system.values[slot.diagonal], system.conjugate);
    bool arrived = poll_all(cells, sources);  // in flight together with the loads above
    if (leads) start = multiply_add(system.alpha.get(), given, start);
    if (pivot && is_zero(diagonal)) atomicMin(pivot, unsigned(slot.row));
    const Divisor<T> divisor(diagonal);

    // A warp may hold rows that wait for each other, so no lane ever waits alone.
    const unsigned mine = lanes ? lane_span(lane_id() - slot.rank, lanes) : 0;
    const int widest = warp_max(lanes);
    for (unsigned pending = __ballot_sync(WARP, leads); pending; arrived = poll_all(cells, sources)) {
        const bool ready = (__ballot_sync(WARP, arrived) & mine) == mine && (pending >> lane_id() & 1);
        const unsigned finished = __ballot_sync(WARP, ready);
        if (!finished) {
            keep_waiting();
            continue;
        }
        T sum = start;
#pragma unroll
        for (int i = 0; i < SLOT_ENTRIES; ++i) sum = multiply_add(values[i], cells[i].value(), sum);
        for (int distance = 1; distance < widest; distance *= 2) {
            const T above = shuffle_down(sum, distance);
            if (slot.rank + distance < lanes) sum += above;
        }
        if (ready) {
            const T unknown = system.unit ? sum : divisor.into(sum);
            near[threadIdx.x].publish(unknown);
            far[own].publish(unknown);
            system.x(slot.row, column) = unknown;
        }
        pending &= ~finished;
    }
}

template <typename T>
__global__ void __launch_bounds__(SOLVE_THREADS, sizeof(T) > 8 ? 2 : 4)
solve(Triangle t, Layout layout, Solve<T> system, Cell<T>* unknowns, unsigned* ticket, unsigned* pivot) {
    __shared__ Cell<T> near[SOLVE_THREADS];
    const unsigned columns = system.x.cols;
    while (true) {
        const unsigned drawn = draw(ticket), column = drawn % columns;
        const int64 top = int64(drawn / columns) * SOLVE_THREADS;
        if (top >= layout.count) return;
        near[threadIdx.x] = Cell<T>::expecting(true);
        __syncthreads();
        if (top + threadIdx.x < layout.count)
            solve_warp(t, layout, system, int(top), column, near, unknowns + int64(column) * layout.count, pivot);
    }
}
