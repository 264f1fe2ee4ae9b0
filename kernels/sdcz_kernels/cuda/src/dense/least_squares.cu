// Householder QR of tall matrices F, stored as LAPACK stores it, and the least-squares solution of F x = b or the
// minimum-norm solution of F^H x = b. B stays as it is if R has a zero on its diagonal.
//
// Work: a group of threads copies [F B] to its workspace, in shared memory or else in `scratch`. The first lanes of the
//       group make each reflector, and teams of lanes apply it, a column to a team.
// Bits: the same on every run; sums follow a fixed tree.
#include "dense/common.cuh"
#include "ptx.cuh"

struct Layout {
    int64 ld, spacing;  // of the columns of a workspace, and of the workspaces
    int group, team;  // threads, both powers of two
};

template <typename T, typename Index>
struct Workspace {
    T* data;
    Index ld;
    int rows, thread, group, team;

    __device__ T* column(int j) const { return data + j * ld; }
    __device__ Dense<T> columns(int first, int count) const { return {column(first), rows, count, 1, ld}; }

    // Calls visit(column, is_live) for this team's columns of first..last, as often in every lane of a warp.
    template <typename Visit>
    __device__ void deal(int first, int last, Visit visit) const {
        const int shift = __ffs(team) - 1, leader = (thread & -32) >> shift, own = thread >> shift;
        for (int j = first; j + leader < last; j += group >> shift) visit(column(min(j + own, last - 1)), j + own < last);
    }
};

// The threads of a group copy `from`, running along the unit stride of the caller's matrix.
template <typename T>
__device__ inline void copy_matrix(Dense<T> to, Dense<T> from, bool conjugated, int thread, int group) {
    constexpr int BATCH = 6;
    if (from.row_stride != 1 || to.row_stride != 1) from = transposed(from), to = transposed(to);
    const int rows = from.rows, cols = from.cols, across = group / rows, down = group % rows;
    for (int i = thread % rows, j = thread / rows; j < cols;) {
        T values[BATCH];
        T* targets[BATCH];
#pragma unroll
        for (int e = 0; e < BATCH; ++e) {
            values[e] = j < cols ? from(i, j) : T{};
            targets[e] = j < cols ? &to(i, j) : nullptr;
            const bool wraps = i >= rows - down;
            i += wraps ? down - rows : down, j += across + wraps;
        }
#pragma unroll
        for (int e = 0; e < BATCH; ++e)
            if (targets[e]) *targets[e] = conjugate(values[e], conjugated);
    }
}

// Turns x[0..length) into beta and the tail of v, where (I - tau v v^H)^H x = beta e_0, and returns tau.
template <typename T>
__device__ inline T make_reflector(T* x, int length, int lane, int lanes) {
    using R = Real<T>;
    const auto tail_squared = [&](R scale) {
        R sum = 0;
#pragma unroll 4
        for (int i = 1 + lane; i < length; i += lanes) sum += squared_modulus(x[i] * scale);
        return group_sum(sum, lanes);
    };
    T alpha = x[0];
    R up = 1, down = 1, tail = tail_squared(1);
    const bool safe = tail > SMALLEST_NORMAL<R> * INVERSE_EPSILON<R> && tail + squared_modulus(alpha) < 1 / SMALLEST_NORMAL<R>;
    bool needed = true;
    if (__any_sync(WARP, !safe)) {  // a square left the range, so measure again in units of the largest entry
        R largest = 0;
        for (int i = 1 + lane; i < length; i += lanes) largest = fmax(largest, taxicab(x[i]));
        for (int distance = lanes / 2; distance; distance /= 2) largest = fmax(largest, shuffle_xor(largest, distance));
        needed = largest != 0 || tail != 0 || imag_part(alpha) != 0;
        const int exponent = safe ? 0 : max(-MAX_EXPONENT<R>, min(ilogb(fmax(largest, taxicab(alpha))), MAX_EXPONENT<R>));
        up = ldexp(R(1), -exponent), down = ldexp(R(1), exponent);
        alpha = alpha * up, tail = tail_squared(up);
    }
    __syncwarp();  // every lane has read x[0]
    if (!needed) return T{};
    const R beta = -copysign(sqrt(tail + squared_modulus(alpha)), real_part(alpha));
    const T gap = alpha - make<T>(beta), scale = reciprocal(gap).inverse;
#pragma unroll 4
    for (int i = 1 + lane; i < length; i += lanes) x[i] = x[i] * up * scale;
    if (lane == 0) x[0] = make<T>(beta * down);
    return gap * (-1 / beta);
}

// Applies I - tau v v^H, with v in column k, to the columns first..last. A lane keeps its first Keep rows in registers.
template <int Keep, typename T, typename Index>
__device__ inline void reflect(Workspace<T, Index> w, int k, T tau, int first, int last) {
    const int start = k + (w.thread & (w.team - 1)), rest = start + Keep * w.team;
    const T* v = w.column(k);
    T kept[Keep];
#pragma unroll
    for (int s = 0; s < Keep; ++s) kept[s] = start + s * w.team < w.rows ? v[start + s * w.team] : T{};
    if (start == k) kept[0] = make<T>(1);
    w.deal(first, last, [&](T* c, bool live) {
        const int rows = live ? w.rows : 0;
        T values[Keep], dot{};
#pragma unroll
        for (int s = 0; s < Keep; ++s) values[s] = start + s * w.team < rows ? c[start + s * w.team] : T{};
#pragma unroll
        for (int s = 0; s < Keep; ++s) dot = multiply_add(conjugate(kept[s]), values[s], dot);
#pragma unroll 2
        for (int i = rest; i < rows; i += w.team) dot = multiply_add(conjugate(v[i]), c[i], dot);
        const T weight = -(tau * group_sum(dot, w.team));
#pragma unroll
        for (int s = 0; s < Keep; ++s)
            if (start + s * w.team < rows) c[start + s * w.team] = multiply_add(kept[s], weight, values[s]);
#pragma unroll 2
        for (int i = rest; i < rows; i += w.team) c[i] = multiply_add(v[i], weight, c[i]);
    });
}

// Solves R x = c, or R^H x = c, in the first n rows of the columns n..last.
template <typename T, typename Index>
__device__ inline void solve_with_r(Workspace<T, Index> w, int n, int last, bool adjoint) {
    const int lane = w.thread & (w.team - 1);
    w.deal(n, last, [&](T* c, bool live) {
        for (int step = 0; step < n; ++step) {
            const int k = adjoint ? step : n - 1 - step;
            const T x = (live ? c[k] : T{}) / real_part(w.column(k)[k]);
            __syncwarp();  // every lane has read c[k]
            if (live && lane == 0) c[k] = x;
#pragma unroll 1
            for (int i = (adjoint ? k + 1 : 0) + lane; live && i < (adjoint ? n : k); i += w.team)
                c[i] = multiply_add(adjoint ? conjugate(w.column(i)[k]) : w.column(k)[i], -x, c[i]);
            __syncwarp();
        }
    });
}

// `conjugated` applies to B, on the way in and on the way out. Index is int in shared memory and int64 in `scratch`.
template <typename T, typename Index>
__global__ void __launch_bounds__(512, sizeof(Index) == 4 ? QR_BLOCKS : 1)
    least_squares(Matrices<T> all, Matrices<T> sides, int adjoint, int conjugated, int* info, int count, Layout layout, T* scratch) {
    constexpr bool shared = sizeof(Index) == 4;
    constexpr int KEEP = (sizeof(T) == 16 ? 4 : 8) * (shared ? 1 : 2);
    const int m = all.rows, n = all.cols, last = n + sides.cols, group = layout.group, groups = blockDim.x / group;
    const int slot = threadIdx.x / group, thread = threadIdx.x % group;
    T* memory = shared ? reinterpret_cast<T*>(dynamic_shared()) : scratch + int64(blockIdx.x) * groups * layout.spacing;
    const Workspace<T, Index> w = {memory + slot * Index(layout.spacing), Index(layout.ld), m, thread, group, layout.team};
    T* tau = w.column(last);

    for (int64 first = int64(blockIdx.x) * groups; first < count; first += int64(gridDim.x) * groups) {
        const bool live = first + slot < count;
        const int64 member = live ? first + slot : first;
        copy_matrix(w.columns(0, n), all[member], false, thread, group);
        copy_matrix(w.columns(n, sides.cols), window(sides[member], 0, 0, adjoint ? n : m), conjugated, thread, group);
        for (int j = n; adjoint && j < last; ++j)
            for (int i = n + thread; i < m; i += group) w.column(j)[i] = T{};
        __syncthreads();

        int first_zero = 0;
        for (int k = 0; k < n; ++k) {
            if (thread < 32) {
                const T made = make_reflector(w.column(k) + k, m - k, thread, min(group, 32));
                if (thread == 0) tau[k] = made;
            }
            __syncthreads();
            if (!first_zero && is_zero(w.column(k)[k])) first_zero = k + 1;
            reflect<KEEP>(w, k, conjugate(tau[k]), k + 1, adjoint ? n : last);
            __syncthreads();
        }
        solve_with_r(w, n, last, adjoint);
        for (int k = n - 1; adjoint && k >= 0; --k) {
            reflect<1>(w, k, tau[k], n, last);
            __syncwarp();  // the lanes of a team take other rows in the next step
        }
        __syncthreads();

        if (live) {
            copy_matrix(all[member], w.columns(0, n), false, thread, group);
            if (!first_zero) copy_matrix(sides[member], w.columns(n, sides.cols), conjugated, thread, group);
            if (thread == 0) info[member] = first_zero;
        }
        __syncthreads();
    }
}
