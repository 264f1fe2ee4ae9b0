// c = alpha op(a) b + beta c for a CSR matrix a, as Actions of tiles.cuh.
//
// Bits: the gathers repeat. A scatter through Atomic does not; one through Largest and then FixedPoint does.
#include "tiles.cuh"

// Mirrors the struct in products.pyx.
template <typename T>
struct Sweep {
    Scalar<T> alpha, beta;
    Csr<T> a;
    Dense<T> b, c;
    void* extra;      // a gather's packed copy of b, or a scatter's Tally for each element of c; may be null
    int least, most;  // only entries whose column less their row lies in this range count
    int conjugate_a, conjugate_b;
};

// Calls use(k, column, value) for this thread's share of `count` entries from `first` on. All loads come first, so
// that they are in flight together.
template <typename T, typename Fetch, typename Use>
__device__ inline void load_pass(const Csr<T>& a, int first, int count, Fetch fetch, Use use) {
    const int* ind = a.ind + first + threadIdx.x;
    const T* values = a.values + first + threadIdx.x;
    const int left = count - int(threadIdx.x);
    int column[PRODUCT_ITEMS] = {};  // left undefined, these would hold their registers from pass to pass
    T value[PRODUCT_ITEMS] = {};
    decltype(fetch(0)) fetched[PRODUCT_ITEMS] = {};
#pragma unroll
    for (int i = 0; i < PRODUCT_ITEMS; ++i)
        if (i * PRODUCT_THREADS < left) column[i] = load_once(ind + i * PRODUCT_THREADS);
#pragma unroll
    for (int i = 0; i < PRODUCT_ITEMS; ++i)
        if (i * PRODUCT_THREADS < left) value[i] = load_once(values + i * PRODUCT_THREADS);
#pragma unroll
    for (int i = 0; i < PRODUCT_ITEMS; ++i)
        if (i * PRODUCT_THREADS < left) fetched[i] = fetch(column[i]);
#pragma unroll
    for (int i = 0; i < PRODUCT_ITEMS; ++i)
        if (i * PRODUCT_THREADS < left) use(threadIdx.x + i * PRODUCT_THREADS, fetched[i], value[i]);
}

// The plain product of a full matrix with one contiguous vector. It stages the terms, so the walk only adds.
template <typename T>
struct GatherVector {
    using Job = Sweep<T>;
    using Sum = Sums<T, 1>;
    static constexpr int most_for_lane = 32, most_for_warp = 1024;
    static constexpr int blocks = sizeof(T) > 8 ? PRODUCT_BLOCKS / 2 : PRODUCT_BLOCKS;
    static constexpr bool one_panel = true;
    const Job& job;

    __device__ GatherVector(const Job& job, int) : job(job) {}

    __device__ static T* terms() {
        __shared__ T staged[PASS];
        return staged;
    }

    __device__ void stage(int first, int count) {
        const T* x = job.b.data - job.a.base;
        load_pass(job.a, first, count, [=](int column) { return x[column]; },
                  [](int k, T element, T value) { terms()[k] = value * element; });
    }

    __device__ void visit(int, int k, Sum& sum) { sum.of[0] += terms()[k]; }
    __device__ void finish(int row, Sum sum) { blend(&job.c(row, 0), job.alpha.get() * sum.of[0], job.beta.get()); }
};

// What the Actions that stage columns and values have in common.
template <typename T>
struct StagedEntries {
    using Job = Sweep<T>;
    static constexpr int most_for_lane = 16, most_for_warp = 256;
    static constexpr bool one_panel = false;
    const Job& job;

    struct Stage {
        T values[PASS];
        int columns[PASS];
    };

    __device__ static Stage& staged() {
        __shared__ Stage stage;
        return stage;
    }

    __device__ void stage(int first, int count) {
        load_pass(job.a, first, count, [&](int column) { return column - job.a.base; }, [&](int k, int column, T value) {
            staged().columns[k] = column;
            staged().values[k] = conjugate(value, job.conjugate_a);
        });
    }

    __device__ bool counts(int row, int column) const { return job.least <= column - row && column - row <= job.most; }
};

template <typename T> constexpr int PANEL = PRODUCT_PANEL_BYTES / sizeof(T);

// One panel's part of a row of b, where that is contiguous and can be moved in 16-byte words.
template <typename T>
struct __align__(16) PanelRow {
    T of[PANEL<T>];
};

// What pack_panels leaves in Sweep::extra.
template <typename T>
struct Packed {
    int used;
    __align__(256) PanelRow<T> rows[1];  // by panel, then row
};

// Any product that is not transposed, a panel of columns at a time.
template <typename T>
struct GatherPanel : StagedEntries<T> {
    using StagedEntries<T>::job;
    using StagedEntries<T>::staged;
    using Sum = Sums<T, PANEL<T>>;
    static constexpr int blocks = PRODUCT_PANEL_BLOCKS;
    const T* b;
    int64 row_stride, left;
    int width;
    bool by_words;

    __device__ GatherPanel(const Sweep<T>& job, int panel) : StagedEntries<T>{job} {
        left = int64(panel) * PANEL<T>;
        width = min(int64(PANEL<T>), job.c.cols - left);
        const Packed<T>* packed = static_cast<const Packed<T>*>(job.extra);
        if (packed && packed->used) {
            b = (packed->rows + panel * job.b.rows)->of, row_stride = PANEL<T>, by_words = true;
        } else {
            b = &job.b(0, left), row_stride = job.b.row_stride;
            by_words = width == PANEL<T> && job.b.col_stride == 1 && (uint64(b) | row_stride * sizeof(T)) % 16 == 0;
        }
    }

    __device__ void visit(int row, int k, Sum& sum) {
        const int column = staged().columns[k];
        if (!this->counts(row, column)) return;
        const T* source = b + column * row_stride;
        PanelRow<T> elements;
        if (by_words) {
            elements = *reinterpret_cast<const PanelRow<T>*>(source);
        } else {
#pragma unroll
            for (int j = 0; j < PANEL<T>; ++j) elements.of[j] = j < width ? source[j * job.b.col_stride] : T{};
        }
        const T value = staged().values[k];
#pragma unroll
        for (int j = 0; j < PANEL<T>; ++j)
            sum.of[j] = multiply_add(value, conjugate(elements.of[j], job.conjugate_b), sum.of[j]);
    }

    __device__ void finish(int row, const Sum& sum) {
        const T alpha = job.alpha.get(), beta = job.beta.get();
#pragma unroll
        for (int j = 0; j < PANEL<T>; ++j)
            if (j < width) blend(&job.c(row, left + j), alpha * sum.of[j], beta);
    }
};

// Where adjacent rows use distant columns, each element of a column-major b costs a memory transaction of its own.
// Every block judges that from the same sample of rows and, if it is so, helps to copy b into rows of panels.
template <typename T>
__global__ void pack_panels(Sweep<T> job) {
    const Csr<T>& a = job.a;
    const int row = int64(a.rows - 1) * threadIdx.x / blockDim.x;
    const int start = a.ptr[row] - a.base, next = a.ptr[row + 1] - a.base;
    const bool sampled = start < next && next < min(int64(a.ptr[a.rows] - a.base), a.capacity);
    const bool distant = sampled && abs(a.ind[start] - a.ind[next]) > a.cols / 16;
    const bool used = 2 * __syncthreads_count(distant) > __syncthreads_count(sampled);
    Packed<T>* packed = static_cast<Packed<T>*>(job.extra);
    if (thread_id() == 0) packed->used = used;
    if (!used) return;
    for (int64 left = 0; left < job.b.cols; left += PANEL<T>)
        for (int64 i = thread_id(); i < job.b.rows; i += thread_count()) {
            PanelRow<T> elements;
#pragma unroll
            for (int j = 0; j < PANEL<T>; ++j) elements.of[j] = left + j < job.b.cols ? job.b(i, left + j) : T{};
            (packed->rows + left / PANEL<T> * job.b.rows)[i] = elements;
        }
}

// c += alpha a' b, one column to a panel. Sink::add(job, i, j, term) takes each term of c(i, j).
template <typename T, typename Sink>
struct Scatter : StagedEntries<T> {
    using StagedEntries<T>::job;
    using StagedEntries<T>::staged;
    using Sum = Sums<T, 0>;
    static constexpr int blocks = sizeof(T) > 8 ? PRODUCT_BLOCKS / 2 : PRODUCT_BLOCKS;
    const int panel;
    int scaled_row = -1;
    T scaled;  // alpha b(scaled_row, panel)

    __device__ Scatter(const Sweep<T>& job, int panel) : StagedEntries<T>{job}, panel(panel) {}

    __device__ void visit(int row, int k, Sum&) {
        if (row != scaled_row) scaled = job.alpha.get() * conjugate(job.b(row, panel), job.conjugate_b), scaled_row = row;
        const int column = staged().columns[k];
        if (this->counts(row, column)) Sink::add(job, column, panel, staged().values[k] * scaled);
    }

    __device__ void finish(int, Sum) {}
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
