// Incomplete LU and Cholesky factorizations with no fill-in, row by row.
//
// Work:  a group of lanes to a row, which it keeps in shared memory if it fits; the rows of a warp are of one level.
//        The group takes the earlier rows that its row needs in pieces of one entry to a lane. It loads several pieces
//        and finds their columns in its own row before it waits for their values.
// Needs: `posted` (a cell for each entry) and *ticket blank; *pivot -1. See dataflow.cuh.
// Bits:  the same on every run.
#include "dataflow.cuh"
#include "views.cuh"

constexpr int KEPT = 4;  // entries to a lane of a row that fits in shared memory

// Mirrors the struct in triangular.pxd.
template <typename T>
struct Boost {
    int enabled;
    Scalar<double> tolerance;
    Scalar<T> value;
};

// The row in work, as one lane of its group sees it. An empty seat has no entries.
template <typename T>
struct Row {
    const int* columns;
    T* values;
    int count, below;  // all its entries that take part, and those left of the diagonal
    bool has_diagonal;
    int lane, lanes;

    __device__ int find(int column, int first, int last) const {
        const int at = lower_bound(columns, first, last, column);
        return at < last && columns[at] == column ? at : -1;
    }
};

// Part of the earlier row that the row's entry number `entry` stands for; `entry` is -1 when there is none left.
struct Piece {
    int entry;
    int rest;  // entries of that row from this piece on
    bool opens;
    int target;  // where this lane's column is in the row in work, or -1
};

// Subtracts multiples of the earlier rows of U, each of which starts with its pivot.
template <typename T>
struct Lu {
    using Value = T;
    T multiplier{};

    __device__ static int end(const Triangle& t, int row) { return t.ptr[row + 1]; }
    __device__ static int2 shared_part(const Triangle& t, int row) { return make_int2(t.split[row].x, t.ptr[row + 1]); }
    __device__ static int target(const Row<T>& row, int entry, int column) { return row.find(column, entry + 1, row.count); }

    __device__ void apply(const Row<T>& row, const Piece& piece, T theirs) {
        const T pivot = shuffle(theirs, 0, row.lanes);
        const bool opens = piece.entry >= 0 && piece.opens;
        if (opens) multiplier = row.values[piece.entry] / pivot;
        __syncwarp();  // all have read the entry
        if (opens && row.lane == 0) row.values[piece.entry] = multiplier;
        if (piece.target >= 0) row.values[piece.target] = multiply_add(-multiplier, theirs, row.values[piece.target]);
    }

    // Settles the pivot in the group's first lane, and says there whether it will do.
    __device__ static bool close(const Row<T>& row, const Boost<T>& boost) {
        if (row.lane || !row.has_diagonal) return false;
        T& pivot = row.values[row.below];
        if (!boost.enabled || !(modulus(pivot) < boost.tolerance.get())) return !is_zero(pivot);
        pivot = boost.value.get();
        return true;
    }
};

// Takes inner products with the earlier rows of L, each of which ends with its pivot.
template <typename T>
struct Cholesky {
    using Value = T;
    T share{};

    __device__ static int end(const Triangle& t, int row) { return t.split[row].y; }
    __device__ static int2 shared_part(const Triangle& t, int row) { return make_int2(t.ptr[row], t.split[row].y); }
    __device__ static int target(const Row<T>& row, int entry, int column) { return row.find(column, 0, entry); }

    __device__ void apply(const Row<T>& row, const Piece& piece, T theirs) {
        if (piece.target >= 0) share = multiply_add(row.values[piece.target], conjugate(theirs), share);
        const Real<T> pivot = shuffle(real_part(theirs), (piece.rest - 1) & (row.lanes - 1), row.lanes);
        const T sum = __any_sync(WARP, !is_zero(share)) ? group_sum(share, row.lanes) : T{};
        if (piece.entry < 0 || piece.rest > row.lanes) return;
        if (row.lane == 0) row.values[piece.entry] = (row.values[piece.entry] - sum) / pivot;
        share = T{};
    }

    __device__ static bool close(const Row<T>& row, const Boost<T>&) {
        Real<T> squares = 0;
        for (int k = row.lane; k < row.below; k += row.lanes) squares += squared_modulus(row.values[k]);
        squares = group_sum(squares, row.lanes);
        if (row.lane || !row.has_diagonal) return false;
        const Real<T> square = real_part(row.values[row.below]) - squares;
        row.values[row.below] = make<T>(sqrt(square));
        return square > 0;
    }
};

// Eliminates with the earlier rows that the row's entries from `top` on stand for, one to a lane.
template <typename Method, typename T>
__device__ inline void eliminate(const Triangle& t, const Row<T>& row, int top, const Cell<T>* posted) {
    const int count = min(row.below - top, row.lanes);
    const int2 part = row.lane < count ? Method::shared_part(t, row.columns[top + row.lane]) : make_int2(0, 0);
    Method method;
    for (int nth = 0, offset = 0; __any_sync(WARP, nth < count);) {
        Piece pieces[FACTOR_BATCH];
        const Cell<T>* sources[FACTOR_BATCH];
        Cell<T> cells[FACTOR_BATCH];
        int columns[FACTOR_BATCH];
#pragma unroll
        for (int i = 0; i < FACTOR_BATCH; ++i) {
            const int first = shuffle(part.x, nth, row.lanes) + offset, rest = shuffle(part.y, nth, row.lanes) - first;
            const bool takes = nth < count && row.lane < rest;
            pieces[i] = {nth < count ? top + nth : -1, rest, offset == 0, -1};
            sources[i] = posted + first + row.lane;
            cells[i] = Cell<T>::expecting(takes);
            columns[i] = takes ? t.ind[first + row.lane] : -1;
            if (nth < count && rest > row.lanes) offset += row.lanes;
            else ++nth, offset = 0;
        }
        poll_all(cells, sources);
#pragma unroll
        for (int i = 0; i < FACTOR_BATCH; ++i)
            if (columns[i] >= 0) pieces[i].target = Method::target(row, pieces[i].entry, columns[i]);
#pragma unroll
        for (int i = 0; i < FACTOR_BATCH; ++i) {
            if (!__any_sync(WARP, pieces[i].entry >= 0)) break;
            while (__any_sync(WARP, cells[i].blank())) {
                keep_waiting();
                poll_all(cells, sources);
            }
            method.apply(row, pieces[i], cells[i].value());
            __syncwarp();  // the next piece reads what other lanes wrote
        }
    }
}

template <typename Method, typename T = typename Method::Value>
__global__ void __launch_bounds__(FACTOR_THREADS, sizeof(T) > 8 ? FACTOR_BLOCKS * 3 / 4 : FACTOR_BLOCKS)
factor(Triangle t, const int* seats, int64 seat_count, int lanes, T* values, Boost<T> boost, Cell<T>* posted,
       unsigned* ticket, unsigned* pivot) {
    __shared__ T kept_values[FACTOR_THREADS * KEPT];
    __shared__ int kept_columns[FACTOR_THREADS * KEPT];
    const int lane = threadIdx.x & (lanes - 1), kept = (threadIdx.x - lane) * KEPT;
    const int groups = FACTOR_THREADS / lanes, group = threadIdx.x / lanes;
    for (int64 top; (top = int64(draw(ticket)) * groups) < seat_count;) {
        const int index = top + group < seat_count ? seats[top + group] : -1;
        int start = 0, end = 0;
        int2 split = make_int2(0, 0), part = make_int2(0, 0);
        if (index >= 0) start = t.ptr[index], end = Method::end(t, index), split = t.split[index], part = Method::shared_part(t, index);
        Row<T> row{t.ind + start, values + start, end - start, split.x - start, split.x < split.y, lane, lanes};
        const bool fits = row.count <= KEPT * lanes;
        if (fits) {
#pragma unroll
            for (int i = 0; i < KEPT; ++i) {
                const int k = lane + i * lanes;
                if (k < row.count) kept_columns[kept + k] = t.ind[start + k], kept_values[kept + k] = values[start + k];
            }
            row.columns = kept_columns + kept, row.values = kept_values + kept;
        }
        __syncwarp();

        for (int first = 0; __any_sync(WARP, first < row.below); first += lanes) eliminate<Method>(t, row, first, posted);
        const bool sound = Method::close(row, boost);
        __syncwarp();  // the pivot is settled
        for (int k = part.x - start + lane; k < part.y - start; k += lanes) posted[start + k].publish(row.values[k]);
        if (fits)
            for (int k = lane; k < row.count; k += lanes) values[start + k] = row.values[k];
        if (pivot && index >= 0 && lane == 0 && !sound) atomicMin(pivot, unsigned(index));
    }
}

// Moves values between the caller's order and the pattern's.
template <typename T>
__global__ void reorder(const int* source, int count, T* callers, T* ours, int back) {
    const int64 k = thread_id();
    if (k >= count) return;
    if (back) callers[source[k]] = ours[k];
    else ours[k] = callers[source[k]];
}
