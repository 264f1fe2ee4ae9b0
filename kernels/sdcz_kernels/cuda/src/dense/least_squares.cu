// Householder QR of tall matrices F, stored as LAPACK stores it, and the least-squares solution of F x = b or the
// minimum-norm solution of F^H x = b. B stays as it is if R has a zero on its diagonal.
//
// Work: a group of threads copies [F B] to its workspace, and a team of lanes, a power of two, takes a column.
// Bits: the same on every run; sums follow a fixed tree.
#include "dense/triangle.cuh"

struct Layout {
    int64 ld, spacing;  // of the columns of a workspace, and of the workspaces
    int group, team;  // threads
};

// `conjugated` applies to B, on the way in and on the way out.
template <typename T>
struct Problems {
    Matrices<T> all, sides;
    int* info;
    int count, adjoint, conjugated;
};

struct Share {
    int row, column, down, across;

    template <typename Visit>
    __device__ void each(int rows, int cols, Visit visit) const {
#pragma unroll 1
        for (int i = row; i < rows; i += down)
#pragma unroll 1
            for (int j = column; j < cols; j += across) visit(i, j);
    }
};

// [F B], then for each column of F its tau and the two parts of its divisor.
template <typename T, typename Index>
struct Workspace {
    T* data;
    Index ld;
    int rows, n, cols, thread, group, team;
    bool live;

    __device__ T* column(int j) const { return data + j * ld; }
    __device__ Dense<T> columns(int first, int count) const { return {column(first), rows, count, 1, ld}; }
    __device__ T* notes(int k) const { return column(cols) + 3 * k; }

    // This thread's share of a grid that has `height` rows, with adjacent threads on adjacent rows.
    __device__ Share share(int height) const {
        const int shift = min(31 - __clz(group), 32 - __clz(height - 1)), across = group >> shift;
        return {live && thread >> shift < across ? thread & ((1 << shift) - 1) : height, thread >> shift, 1 << shift, across};
    }

    // Calls move(target, source) for each entry, running along the unit stride of the caller's matrix.
    template <typename Move>
    __device__ void copy(Dense<T> to, Dense<T> from, Move move) const {
        if (from.row_stride != 1 || to.row_stride != 1) from = transposed(from), to = transposed(to);
        const int rows = from.rows, cols = from.cols;
        const Share own = share(rows);
        const int64 to_step = own.across * to.col_stride, from_step = own.across * from.col_stride;
#pragma unroll 1
        for (int i = own.row; i < rows; i += own.down) {
            T *target = &to(i, own.column), *source = &from(i, own.column);
#pragma unroll 1
            for (int j = own.column; j < cols; j += own.across, target += to_step, source += from_step) move(target, source);
        }
    }
};

template <typename T>
struct Reflector {
    T tau;
    Real<T> beta;
};

// Finds (I - tau v v^H)^H x = beta e_0, where x starts with alpha and each(visit) goes over a lane's share of the rest.
// A team that `owns` its x has that rest turned into v.
template <typename T, typename Each>
__device__ inline Reflector<T> make_reflector(T alpha, int team, bool owns, Each each) {
    using R = Real<T>;
    R tail, unit = 1;
    bool needed = true;
#pragma unroll 1
    for (bool scaled = false;; scaled = true) {
        R sums[2] = {};
        each([&](T& x, int turn) { sums[turn % 2] = fma(real_part(x), real_part(x), Traits<T>::complex ? fma(imag_part(x), imag_part(x), sums[turn % 2]) : sums[turn % 2]); });
        team = fresh(team);
        tail = group_sum(sums[0] + sums[1], team);
        const bool safe = tail > SMALLEST_NORMAL<R> * INVERSE_EPSILON<R> && tail + squared_modulus(alpha) < 1 / (16 * SMALLEST_NORMAL<R>);
        if (scaled || !__any_sync(WARP, owns && !safe)) break;
        // A square left the range, so measure again in units of the largest entry.
        R largest = 0;
        each([&](T& x, int) { largest = fmax(largest, taxicab(x)); });
        for (int distance = team / 2; distance; distance /= 2) largest = fmax(largest, shuffle_xor(largest, distance));
        needed = largest != 0 || tail != 0 || imag_part(alpha) != 0;
        unit = owns && needed && !safe ? binade(fmax(largest, taxicab(alpha))) : 1;
        const R up = 1 / unit;
        alpha = alpha * up;
        each([&](T& x, int) { x = x * up; });
    }
    if (!owns || !needed) return {T{}, real_part(alpha)};
    const R beta = -copysign(sqrt(tail + squared_modulus(alpha)), real_part(alpha));
    const T gap = alpha - make<T>(beta);
    const T scale = Traits<T>::complex ? conjugate(gap) * (1 / squared_modulus(gap)) : make<T>(1 / real_part(gap));
    each([&](T& x, int) { x = x * scale; });
    return {gap * (-1 / beta), beta * unit};
}

// Applies I - tau v v^H, with v in column k, to the columns first..last. A lane keeps its first Keep rows in registers.
template <int Keep, typename T, typename Index>
__device__ inline void reflect(Workspace<T, Index> w, int k, T tau, int first, int last) {
    const int start = k + (w.thread & (w.team - 1)), rest = start + Keep * w.team, shift = __ffs(w.team) - 1;
    const T* v = w.column(k);
    T kept[Keep];
#pragma unroll
    for (int s = 0; s < Keep; ++s) kept[s] = start + s * w.team < w.rows ? v[start + s * w.team] : T{};
    if (start == k) kept[0] = make<T>(1);
#pragma unroll 1
    for (int j = first + (w.thread >> shift); __any_sync(WARP, w.live && j < last); j += w.group >> shift) {
        const int rows = w.live && j < last ? w.rows : 0;
        T *c = w.column(j), values[Keep], dot{};
#pragma unroll
        for (int s = 0; s < Keep; ++s) values[s] = start + s * w.team < rows ? c[start + s * w.team] : T{};
#pragma unroll
        for (int s = 0; s < Keep; ++s) dot = multiply_add(conjugate(kept[s]), values[s], dot);
#pragma unroll(Keep > 1 ? 4 : 1)
        for (int i = rest; i < rows; i += w.team) dot = multiply_add(conjugate(v[i]), c[i], dot);
        const T weight = -(tau * group_sum(dot, w.team));
#pragma unroll
        for (int s = 0; s < Keep; ++s)
            if (start + s * w.team < rows) c[start + s * w.team] = multiply_add(kept[s], weight, values[s]);
#pragma unroll 1
        for (int i = rest; i < rows; i += w.team) c[i] = multiply_add(v[i], weight, c[i]);
    }
}

// Solves with the factors in the workspace, and writes everything out.
template <typename T, typename Index>
__device__ inline void finish(Workspace<T, Index> w, const Problems<T>& p, int64 member) {
    const int n = w.n, sides = w.cols - n;
    const auto divisor = [&](int k) { return Reciprocal<T>{real_part(w.notes(k)[1]), w.notes(k)[2]}; };
    const Share own = w.share(n);
    own.each(n, 1, [&](int k, int) {
        const Real<T> beta = real_part(w.column(k)[k]);
        const Reciprocal<Real<T>> found = reciprocal(beta);
        w.notes(k)[1] = make<T>(beta == 0 ? 0 : found.scale), w.notes(k)[2] = make<T>(found.inverse);
    });
    __syncthreads();
    w.copy(p.all[member], w.columns(0, n), [](T* to, const T* from) { *to = *from; });
    int first_zero = n + 1;
    for (int step = 0; step < n; ++step) {
        const int k = p.adjoint ? step : n - 1 - step;
        const Reciprocal<T> pivot = divisor(k);
        if (pivot.scale == 0) first_zero = min(first_zero, k + 1);
        own.each(p.adjoint ? n : k, sides, [&](int i, int j) {
            if (p.adjoint && i <= k) return;
            T* c = w.column(n + j);
            c[i] = multiply_add(p.adjoint ? conjugate(w.column(i)[k]) : w.column(k)[i], -pivot.times(c[k]), c[i]);
        });
        __syncthreads();
    }
    own.each(n, sides, [&](int i, int j) { w.column(n + j)[i] = divisor(i).times(w.column(n + j)[i]); });
    __syncthreads();
    if (p.adjoint) {
        for (int k = n - 1; k >= 0; --k) {
            reflect<1>(w, k, w.notes(k)[0], n, w.cols);
            __syncwarp();  // the lanes of a team take other rows in the next step
        }
        __syncthreads();
    }
    if (first_zero > n) w.copy(p.sides[member], w.columns(n, sides), [&](T* to, const T* from) { *to = conjugate(*from, p.conjugated); });
    if (w.live && w.thread == 0) p.info[member] = first_zero > n ? 0 : first_zero;
}

// Each team keeps its column in registers, with row i in lane i % team. When every lane has finished a row, the
// registers shift by one. Dynamic shared memory holds two Lines for each lane of a team in each group, for the
// reflector and its tau, and then the workspaces.
template <typename T>
__global__ void __launch_bounds__(QR_THREADS) least_squares_small(Problems<T> p, Layout layout) {
    constexpr int ROWS = PANEL<T> / 2;
    const int m = p.all.rows, n = p.all.cols, group = layout.group, team = layout.team, groups = blockDim.x / group;
    const int slot = min(int(threadIdx.x) / group, groups - 1), thread = threadIdx.x - slot * group;
    const int j = thread >> (__ffs(team) - 1), lane = thread & (team - 1);
    const int64 member = min(int64(blockIdx.x) * groups + slot, int64(p.count - 1));
    const bool live = thread < group && int64(blockIdx.x) * groups + slot < p.count;
    Line<T, ROWS>* lines = reinterpret_cast<Line<T, ROWS>*>(dynamic_shared());
    T* memory = reinterpret_cast<T*>(lines + 2 * groups * team) + slot * int(layout.spacing);
    const Workspace<T, int> w = {memory, int(layout.ld), m, n, n + p.sides.cols, thread, group, team, live};
    const int given = !live ? 0 : p.adjoint && j >= n ? n : m, last = !live ? 0 : p.adjoint ? n : w.cols;
    w.copy(w.columns(0, n), p.all[member], start_copy<T>);
    w.copy(w.columns(n, p.sides.cols), p.sides[member], start_copy<T>);
    finish_copies();
    __syncthreads();

    T *column = w.column(j), c[ROWS];
    int row = lane;
#pragma unroll
    for (int s = 0; s < ROWS; ++s) c[s] = row + s * team < given ? conjugate(column[row + s * team], p.conjugated && j >= n) : T{};
#pragma unroll 1
    for (int k = 0; k < n; ++k) {
        Line<T, ROWS>& line = lines[(k % 2 * groups + slot) * team + lane];
        const bool owns = live && j == k, follows = j > k && j < last;
        if (__any_sync(WARP, owns)) {
            const T head = c[0];
            if (row <= k) c[0] = T{};
            const Reflector<T> made = make_reflector(shuffle(head, k, team), team, owns, [&](auto visit) {
#pragma unroll
                for (int s = 0; s < ROWS; ++s) visit(c[s], s);
            });
            if (owns) {
#pragma unroll
                for (int s = 0; s < ROWS; ++s) line.at[s] = s == 0 && row == k ? make<T>(1) : c[s];
                line.at[ROWS] = made.tau;
                if (lane == 0) w.notes(k)[0] = made.tau;
            }
            if (row <= k) c[0] = owns && row == k ? make<T>(made.beta) : head;
        }
        __syncthreads();
        if (__any_sync(WARP, follows)) {
            T v[ROWS], dots[2] = {};
#pragma unroll
            for (int s = 0; s < ROWS; ++s) v[s] = line.at[s], dots[s % 2] = multiply_add(conjugate(v[s]), c[s], dots[s % 2]);
            const T weight = -(conjugate(line.at[ROWS]) * group_sum(dots[0] + dots[1], team));
            if (follows) {
#pragma unroll
                for (int s = 0; s < ROWS; ++s) c[s] = multiply_add(v[s], weight, c[s]);
            }
        }
        if ((k + 1) & (team - 1)) continue;
        if (live) column[row] = c[0];
#pragma unroll
        for (int s = 0; s < ROWS; ++s) c[s] = s + 1 < ROWS ? c[(s + 1) % ROWS] : T{};
        row += team;
    }
#pragma unroll
    for (int s = 0; s < ROWS; ++s)
        if (live && row + s * team < m) column[row + s * team] = c[s];
    __syncthreads();
    finish(w, p, member);
}

// A block is a group. It works in `scratch`, or in dynamic shared memory if there is none.
template <typename T>
__global__ void __launch_bounds__(512) least_squares(Problems<T> p, Layout layout, T* scratch) {
    const int m = p.all.rows, n = p.all.cols, thread = threadIdx.x;
    T* memory = scratch ? scratch + blockIdx.x * layout.spacing : reinterpret_cast<T*>(dynamic_shared());
    const Workspace<T, int64> w = {memory, layout.ld, m, n, n + p.sides.cols, thread, layout.group, layout.team, true};
    for (int64 member = blockIdx.x; member < p.count; member += gridDim.x) {
        const Dense<T> b = p.sides[member];
        w.copy(w.columns(0, n), p.all[member], [](T* to, const T* from) { *to = *from; });
        w.share(m).each(m, b.cols, [&](int i, int j) { w.column(n + j)[i] = p.adjoint && i >= n ? T{} : conjugate(b(i, j), p.conjugated); });
        __syncthreads();
        for (int k = 0; k < n; ++k) {
            T* x = w.column(k);
            if (thread < 32) {
                const Reflector<T> made = make_reflector(x[k], 32, true, [&](auto visit) {
#pragma unroll 4
                    for (int i = k + 1 + thread; i < m; i += 32) visit(x[i], 0);
                });
                __syncwarp();  // every lane has read x[k]
                if (thread == 0) x[k] = make<T>(made.beta), w.notes(k)[0] = made.tau;
            }
            __syncthreads();
            reflect<PANEL<T> / 2>(w, k, conjugate(w.notes(k)[0]), k + 1, p.adjoint ? n : w.cols);
            __syncthreads();
        }
        finish(w, p, member);
        __syncthreads();
    }
}
