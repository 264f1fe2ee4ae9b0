// c += alpha a' b for a CSR matrix a, one column to a panel, as Actions of tiles.cuh.
//
// Bits: only those of a Scatter through Largest and then FixedPoint repeat.
#include "products/sweep.cuh"

template <typename T>
struct Terms : StagedEntries<T> {
    using StagedEntries<T>::job;
    using Sum = Sums<T, 0>;
    static constexpr int blocks = sizeof(T) > 8 ? PRODUCT_WIDE_BLOCKS : PRODUCT_BLOCKS, unroll = 1;
    const int panel;
    int held_row;
    T held, factor;  // b(held_row, panel), and what multiplies the entries of the row in work

    __device__ Terms(const Sweep<T>& job, int panel) : StagedEntries<T>(job, job.conjugate_a), panel(panel) {}

    __device__ void approach(int row) { held_row = row, held = job.b(row, panel); }

    __device__ void enter(int row, int, int, int) {
        factor = job.alpha.get() * conjugate(row == held_row ? held : job.b(row, panel), job.conjugate_b);
    }
};

// The scatter of a full matrix. Terms are added up by column in a table in shared memory before they are sent.
// A row that runs parallel to the next sends its own at once, since adjacent lanes then reach adjacent elements.
template <typename T>
struct MergedScatter : Terms<T> {
    using Terms<T>::Terms;
    using Terms<T>::job;
    using Terms<T>::staged;
    static constexpr int PARTS = sizeof(T) / sizeof(Real<T>);
    static constexpr int SLOTS = sizeof(T) == 8 ? PRODUCT_SLOTS / 2 : PRODUCT_SLOTS;  // leaves the L1 cache some room
    bool at_once;

    struct Table {
        T sums[SLOTS];
        int columns[SLOTS];  // one of those that belong to the slot, if any does
    };

    __device__ static Table& table() {
        __shared__ Table table;
        return table;
    }

    __device__ static int slot_of(unsigned column) { return (column + column / SLOTS * 88) % SLOTS; }
    __device__ T* target(int column) const { return &job.c(0, this->panel) + int64(column) * job.c.row_stride; }

    __device__ void stage(int first, int count) {
        Terms<T>::stage(first, count);
        if (count < PRODUCT_LEAST_MERGED) return;
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot += PRODUCT_THREADS) table().sums[slot + threadIdx.x] = T{};
#pragma unroll 1
        for (int k = threadIdx.x; k < count; k += PRODUCT_THREADS)
            atomicExch(table().columns + slot_of(staged().columns[k]), staged().columns[k]);
    }

    __device__ void enter(int row, int from, int to, int count) {
        Terms<T>::enter(row, from, to, count);
        const int* columns = staged().columns;
        const auto follows = [&](int nth) { return columns[min(to + nth, count - 1)] == columns[from + nth] + 1; };
        at_once = count < PRODUCT_LEAST_MERGED || (follows(0) && follows((to - from) / 2) && follows(to - from - 1));
    }

    __device__ void visit(int, int k, bool, typename Terms<T>::Sum&) {
        const T term = staged().values[k] * this->factor;
        if (at_once) atomic_add(target(staged().columns[k]), term);
        staged().values[k] = at_once ? T{} : term;
    }

    __device__ void conclude(int count) {
        if (count < PRODUCT_LEAST_MERGED) return;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS<T>; ++i) {
            const int k = threadIdx.x + i * PRODUCT_THREADS;
            const T term = k < count ? staged().values[k] : T{};
            if (is_zero(term)) continue;
            const int column = staged().columns[k], slot = slot_of(column);
            if (table().columns[slot] == column) atomic_add(table().sums + slot, term);
            else atomic_add(target(column), term);
        }
        __syncthreads();
        // The parts of a complex sum go from adjacent lanes, so that they travel together.
#pragma unroll
        for (int at = 0; at < SLOTS * PARTS; at += PRODUCT_THREADS) {
            const Real<T> sum = reinterpret_cast<Real<T>*>(table().sums)[at + threadIdx.x];
            if (sum == 0) continue;
            atomicAdd(reinterpret_cast<Real<T>*>(target(table().columns[(at + threadIdx.x) / PARTS])) + threadIdx.x % PARTS, sum);
        }
    }
};

// Sink::add(job, i, j, term) takes each term of c(i, j).
template <typename T, typename Sink>
struct Scatter : Terms<T> {
    using Terms<T>::Terms;
    using Terms<T>::staged;
    static constexpr int blocks = 4, most_for_warp = 256;

    __device__ void visit(int row, int k, bool, typename Terms<T>::Sum&) {
        const int column = staged().columns[k];
        if (this->counts(row, column)) Sink::add(this->job, column, this->panel, staged().values[k] * this->factor);
    }
};

struct Atomic {
    template <typename T>
    __device__ static void add(const Sweep<T>& job, int i, int j, T term) { atomic_add(&job.c(i, j), term); }
};

// A sum that is the same in any order, because it is kept in integers: 62 bits below its largest term, in two limbs
// that each have room for 2^31 terms. Starts as zeros.
struct Tally {
    static constexpr int BIAS = 2048, LIMB = 31;
    uint64 high, low;
    int exponent;  // every term is below 2^(exponent - BIAS)

    __device__ void add(double term) {
        const double scaled = ldexp(term, LIMB + BIAS - exponent), whole = trunc(scaled);
        atomicAdd(&high, uint64(int64(whole)));
        atomicAdd(&low, uint64(llrint(ldexp(scaled - whole, LIMB))));
    }

    __device__ double total() const {
        // Carrying first keeps both limbs exact in a double, unless the sum is so large that it does not matter.
        const int64 carry = int64(low) >> LIMB, rest = int64(low) & 0x7fffffff;
        return ldexp(double(int64(high) + carry) + ldexp(double(rest), -LIMB), exponent - BIAS - LIMB);
    }
};

template <typename T>
__device__ inline Tally* tallies(const Sweep<T>& job, int64 i, int64 j) {
    return static_cast<Tally*>(job.extra) + (j * job.c.rows + i) * (Traits<T>::complex ? 2 : 1);
}

// Calls use(tally, part, address of that part of c) for each part of a term that is not 0.
template <typename T, typename Use>
__device__ inline void for_each_part(const Sweep<T>& job, int i, int j, T term, Use use) {
    Real<T>* target = reinterpret_cast<Real<T>*>(&job.c(i, j));
    if (real_part(term) != 0) use(tallies(job, i, j)[0], real_part(term), target);
    if (imag_part(term) != 0) use(tallies(job, i, j)[1], imag_part(term), target + 1);
}

struct Largest {
    template <typename T>
    __device__ static void add(const Sweep<T>& job, int i, int j, T term) {
        for_each_part(job, i, j, term, [](Tally& tally, Real<T> part, Real<T>*) {
            if (isfinite(part)) atomicMax(&tally.exponent, ilogb(double(part)) + 1 + Tally::BIAS);
        });
    }
};

struct FixedPoint {
    template <typename T>
    __device__ static void add(const Sweep<T>& job, int i, int j, T term) {
        for_each_part(job, i, j, term, [](Tally& tally, Real<T> part, Real<T>* target) {
            if (isfinite(part)) tally.add(part);
            else atomicAdd(target, part);  // infinities and NaNs give the same in any order
        });
    }
};

// c = beta c before a scatter, or, given tallies, c += their totals after one.
template <typename T>
__global__ void rescale(Sweep<T> job) {
    admit_later();
    const T beta = job.beta.get();
    if (!job.extra && is_zero(beta - make<T>(1))) return;
    const int64 count = job.c.rows * job.c.cols;
    for (int64 at = thread_id(); at < count; at += thread_count()) {
        const int64 j = job.c.cols == 1 ? 0 : at / job.c.rows, i = at - j * job.c.rows;
        if (job.extra) {
            const Tally* tally = tallies(job, i, j);
            job.c(i, j) += make<T>(tally[0].total(), Traits<T>::complex ? tally[1].total() : 0);
        } else {
            blend(&job.c(i, j), T{}, beta);
        }
    }
}
