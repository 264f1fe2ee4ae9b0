// The rows of a sparse product that a few lanes or a warp can hold in a hash table. See terms.cuh.
//
// Work: a team takes a's entries one by one, with its lanes along the row of b. Then each column finds its place by
//       counting the lesser ones.
// Bits: in one step no two lanes have the same column, so sums need no atomics.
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
    bool bad = inspect(b, true, descents) | inspect(job.d, false, descents);
    if (!twins) bad |= inspect(a, false, descents);
    if (numeric) bad |= any_bad_pointer(job.c);
    if (bad) survey->faulty = true;
    descents = block_sum(descents);
    if (threadIdx.x == 0 && descents) atomicAdd(&survey->descents, descents);
}

__device__ inline int most_in_warp(int a, int lanes) {
    for (int distance = 16; distance >= lanes; distance >>= 1) a = max(a, shuffle_xor(a, distance));
    return a;
}

// The teams of a warp keep in step, and one with no row goes through the motions.
template <typename T, bool Numeric, int Lanes>
struct Team {
    static constexpr int BITS = (Lanes == 32 ? 9 : 6) + !Numeric, SLOTS = 1 << BITS, AHEAD = sizeof(T) > 8 ? 2 : 4;
    static constexpr int MOST_COLUMNS = SLOTS * 3 / 4, MOST_ENTRIES = Lanes == 32 ? 256 : 32;

    struct Table {
        __align__(16) unsigned columns[SLOTS];
        T sums[Numeric ? SLOTS : 1];
    };

    const SparseProduct<T>& job;
    Table& table;
    const bool b_ordered;
    int bits, found = 0;
    bool full = false;

    __device__ static int lane() { return threadIdx.x % Lanes; }
    __device__ static unsigned mates() { return lane_span(lane_id() - lane(), Lanes); }

    // The products in a row and the longest row among its terms, neither counted beyond what could matter.
    __device__ int2 measure(Span of_a, Span of_d) const {
        int products = 0, longest = of_d.length;
        for (int k = lane(); k < of_a.length; k += Lanes) {
            const int length = scaled_row(job, of_a.start + k).length;
            products += min(length, 1 << 16), longest = max(longest, length);
        }
        for (int distance = Lanes / 2; distance; distance >>= 1) longest = max(longest, shuffle_xor(longest, distance));
        return make_int2(group_sum(products, Lanes) + min(of_d.length, 1 << 16), longest);
    }

    __device__ void add(int column, T term, bool ordered) {
        if constexpr (Numeric) {
            if (!ordered) combine_equal(column, term, mates());
            __syncwarp();  // another lane may have written this sum last
        }
        if (column < 0 || full) return;
        const Slot slot = insert(table.columns, bits, column, Numeric ? SLOTS : 48);
        found += slot.fresh, full = slot.at < 0;
        if constexpr (Numeric)
            if (!full) table.sums[slot.at] = slot.fresh ? term : table.sums[slot.at] + term;
    }

    struct Entry {
        int column;
        T value;
    };

    __device__ Entry load(const Csr<T>& m, Span span, int k, bool valued) const {
        if (k >= span.length) return {-1, T{}};
        return {m.ind[span.start + k] - m.base, Numeric && valued ? m.values[span.start + k] : T{}};
    }

    __device__ void add_terms(Span of_a, Span of_d, int slots_wanted) {
        bits = clamped(bits_for(most_in_warp(slots_wanted, Lanes)), 5, BITS);
        __syncwarp();  // the row before may still be reading
        for (int at = 4 * lane(); at < 1 << bits; at += 4 * Lanes)
            *reinterpret_cast<uint4*>(table.columns + at) = make_uint4(VACANT, VACANT, VACANT, VACANT);
        __syncwarp();
        const int entries = most_in_warp(of_a.length, Lanes);
        for (int batch = 0; batch < entries; batch += Lanes) {
            Span own{0, 0};
            T weight{};
            if (batch + lane() < of_a.length) {
                own = scaled_row(job, of_a.start + batch + lane());
                if (Numeric) weight = job.alpha.get() * conjugate(job.a.values[of_a.start + batch + lane()], job.conjugate_a);
            }
            const bool one_step = __all_sync(WARP, own.length <= Lanes);
            const int count = min(Lanes, entries - batch);
            for (int next = 0; next < count; next += AHEAD) {
                Span spans[AHEAD];
                Entry first[AHEAD];
#pragma unroll
                for (int i = 0; i < AHEAD; ++i) {  // several rows' loads are in flight at once
                    spans[i] = {shuffle(own.start, next + i, Lanes), shuffle(own.length, next + i, Lanes)};
                    first[i] = load(job.b, spans[i], lane(), true);
                }
#pragma unroll
                for (int i = 0; i < AHEAD; ++i) {
                    if (next + i >= count) break;
                    const T scale = Numeric ? shuffle(weight, next + i, Lanes) : T{};
                    Entry entry = first[i];
                    for (int k = lane() + Lanes;; k += Lanes) {
                        add(entry.column, scale * conjugate(entry.value, job.conjugate_b), b_ordered);
                        if (one_step || !__any_sync(WARP, k < spans[i].length)) break;
                        entry = load(job.b, spans[i], k, true);
                    }
                }
            }
        }
        for (int k = lane(); job.d.rows && __any_sync(WARP, k < of_d.length); k += Lanes) {
            const T beta = Numeric ? job.beta.get() : T{};
            const Entry entry = load(job.d, of_d, k, !is_zero(beta));
            add(entry.column, beta * entry.value, false);
        }
    }

    __device__ void write(Span of_c) {
        int count = 0;
        __syncwarp();  // the table is complete
        for (int at = lane(); at < 1 << bits; at += Lanes) {  // move the columns to the front
            const unsigned column = table.columns[at];
            const T sum = table.sums[at];
            const unsigned held = __ballot_sync(WARP, column != VACANT) & mates();
            const int to = count + __popc(held & ((1u << lane_id()) - 1));
            __syncwarp();  // all have read their slots
            if (column != VACANT) table.columns[to] = column, table.sums[to] = sum;
            count += __popc(held);
        }
        if (lane() < (-count & 3)) table.columns[count + lane()] = VACANT;
        __syncwarp();
        for (int at = lane(); at < count; at += 2 * Lanes) {
            const bool second = at + Lanes < count;
            const unsigned x = table.columns[at], y = second ? table.columns[at + Lanes] : 0;
            int before_x = 0, before_y = 0;
            for (int other = 0; other < count; other += 4) {
                const uint4 four = *reinterpret_cast<const uint4*>(table.columns + other);
                before_x += (four.x < x) + (four.y < x) + (four.z < x) + (four.w < x);
                before_y += (four.x < y) + (four.y < y) + (four.z < y) + (four.w < y);
            }
            put(of_c, before_x, x, at);
            if (second) put(of_c, before_y, y, at + Lanes);
        }
    }

    __device__ void put(Span of_c, int k, unsigned column, int at) const {
        if (k < of_c.length) job.c.ind[of_c.start + k] = column + job.c.base, job.c.values[of_c.start + k] = table.sums[at];
    }

    // Computes the row, or counts it into c.ptr[row]. False if it is too large. Any row beyond c's is empty.
    __device__ bool take(int row) {
        constexpr Span NONE{0, 0};
        const Span of_a = row_span(job.a, row), of_d = row_span(job.d, row);
        bool fits = of_a.length <= MOST_ENTRIES;
        if constexpr (Numeric) {
            const Span of_c = row_span(job.c, row);
            fits &= of_c.length <= MOST_COLUMNS;
            if (!__any_sync(WARP, fits && of_c.length)) return fits;
            add_terms(fits ? of_a : NONE, fits ? of_d : NONE, fits ? 2 * of_c.length : 0);
            write(fits ? of_c : NONE);
        } else {
            const int2 size = measure(fits ? of_a : NONE, of_d);
            const bool copy = of_a.length == 1 && !of_d.length && b_ordered;
            fits &= !copy && size.y <= MOST_COLUMNS && (Lanes == 32 || size.x <= 2 * SLOTS);
            if (__any_sync(WARP, fits)) add_terms(fits ? of_a : NONE, fits ? of_d : NONE, fits ? size.x + size.x / 4 : 0);
            const bool overflowed = __ballot_sync(WARP, full) & mates();
            found = group_sum(found, Lanes);
            fits = copy || (fits && !overflowed);
            if (fits && lane() == 0 && row < job.c.rows) job.c.ptr[row] = copy ? size.y : found;
        }
        return fits;
    }
};

template <typename T, bool Numeric>
__global__ void __launch_bounds__(128, sizeof(T) > 8 ? 8 : GEMM_LANES_BLOCKS) rows_by_lanes(SparseProduct<T> job, Teams teams) {
    using Few = Team<T, Numeric, 8>;
    __shared__ typename Few::Table tables[16];
    const int row = min(thread_id() / 8, int64(job.c.rows));
    const bool leads = Few::lane() == 0 && row < job.c.rows;
    if (teams.survey->faulty) {
        if (leads) teams.for_warp[row] = false;
        if (leads && !Numeric) job.c.ptr[row] = -1;  // which spoils the total
        return;
    }
    const bool done = Few{job, tables[threadIdx.x / 8], !teams.survey->descents}.take(row);
    if (leads) teams.for_warp[row] = !done;
}

// A warp looks at `visited` adjacent rows, at most 32.
template <typename T, bool Numeric>
__global__ void __launch_bounds__(128, sizeof(T) > 8 ? 5 : 8) rows_by_warps(SparseProduct<T> job, Teams teams, int visited) {
    using Warp = Team<T, Numeric, 32>;
    __shared__ typename Warp::Table tables[4];
    const int64 top = thread_id() / 32 * visited, own = top + lane_id();
    for (unsigned rows = __ballot_sync(WARP, lane_id() < visited && own < job.c.rows && teams.for_warp[own]); rows; rows &= rows - 1) {
        const int row = top + __ffs(rows) - 1;
        if (!Warp{job, tables[threadIdx.x / 32], !teams.survey->descents}.take(row) && lane_id() == 0)
            teams.pass_on(job.c.rows, row, row_span(job.a, row).length > GEMM_BLOCK_PRODUCTS / 8);
    }
}
