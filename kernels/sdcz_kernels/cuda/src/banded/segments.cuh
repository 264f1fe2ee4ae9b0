// Two Methods of shrinking a run of adjacent rows to a few equations in the unknowns at its two ends.
//
//   Segment                    those equations
//   Joint                      the unknowns at one end
//   Pivots                     the rows that merging two segments sets aside; `joint` solves them, given both ends
//   Chunk                      the same for a thread's own rows: `reduce` makes their Segment, `solve` their unknowns
//   padding()                  a segment of identity rows, coupled to nothing
//   ends(segment)              the ends of a whole system
#pragma once
#include "banded/bands.cuh"

template <typename T> constexpr int CHUNK = sizeof(T) > 8 ? BANDED_ROWS / 2 : BANDED_ROWS;

template <typename Joint>
struct Ends {
    Joint left, right;
};

// Nested dissection with no pivoting, which is stable where Thomas's algorithm is: on dominant and definite matrices.
// A segment's right joint is its last unknown, and its left joint the unknown before its first.
template <typename T>
struct Unpivoted {
    using Value = T;
    using Joint = T;
    static constexpr int reach = 1, unroll = FULLY;
    static constexpr int upper_lag = 1;  // a row takes the upper diagonal's entry from the row before it

    // Its share of the Schur complement on (left, right), and of the right-hand side.
    struct Segment {
        T ll, lr, rl, rr, l, r;
    };

    struct Pivots {
        T left, right, side;

        __device__ Segment merge(const Segment& a, const Segment& b) {
            const T scale = inverse(a.rr + b.ll);
            left = times(a.rl, scale), right = times(b.lr, scale), side = times(a.r + b.l, scale);
            return {less_product(a.ll, a.lr, left), times(-a.lr, right),           times(-b.rl, left),
                    less_product(b.rr, b.rl, right), less_product(a.l, a.lr, side), less_product(b.r, b.rl, side)};
        }

        __device__ T joint(const Ends<T>& ends) const {
            return less_product(less_product(side, left, ends.left), right, ends.right);
        }
    };

    struct Chunk {
        Pivots pivots[CHUNK<T> - 1];

        __device__ Segment reduce(const T (&rows)[4][CHUNK<T>]) {
            const auto single = [&](int i) { return Segment{T{}, rows[2][i], rows[0][i], rows[1][i], T{}, rows[3][i]}; };
            Segment segment = single(0);
#pragma unroll
            for (int i = 1; i < CHUNK<T>; ++i) segment = pivots[i - 1].merge(segment, single(i));
            return segment;
        }

        __device__ void solve(Ends<T> ends, T (&x)[CHUNK<T>]) const {
            x[CHUNK<T> - 1] = ends.right;
#pragma unroll
            for (int i = CHUNK<T> - 2; i >= 0; --i) x[i] = ends.right = pivots[i].joint(ends);
        }
    };

    __device__ static Segment padding() { return {T{}, T{}, T{}, make<T>(1), T{}, T{}}; }
    __device__ static Ends<T> ends(const Segment& whole) { return {T{}, times(whole.r, inverse(whole.rr))}; }
};

// Partial pivoting. A joint is the Reach unknowns on each side of a cut. Any other unknown occurs in one segment
// alone, so its pivot is chosen from its whole column: this is plain partial pivoting with the columns in another
// order, and it does not matter if a diagonal block is singular.
template <typename T, int Reach>
struct Pivoted {
    using Value = T;
    static constexpr int reach = Reach, upper_lag = 0, unroll = Reach == 1 ? FULLY : 1;
    static constexpr int W = 2 * Reach, SIDE = 2 * W;

    struct Joint {
        T of[W];
    };

    struct Segment {
        T of[W][SIDE + 1];  // the columns are the left joint, the right joint and the right-hand side
    };

    // Equations in Inner unknowns, which come first, and then in the columns of a Segment.
    template <int Inner>
    struct Front {
        T w[Inner + W][Inner + SIDE + 1];

        __device__ Segment reduce() {
#pragma unroll unroll
            for (int k = 0; k < Inner; ++k) eliminate<unroll>(w, k);
            Segment rest;
#pragma unroll unroll
            for (int i = 0; i < W; ++i)
#pragma unroll
                for (int j = 0; j <= SIDE; ++j) rest.of[i][j] = w[Inner + i][Inner + j];
            return rest;
        }

        __device__ void solve(const T* left, const T* right, T* inner) const {
#pragma unroll unroll
            for (int k = Inner - 1; k >= 0; --k) {
                T sum = w[k][Inner + SIDE];
#pragma unroll
                for (int j = 0; j < W; ++j) sum = less_product(sum, w[k][Inner + j], left[j]);
#pragma unroll
                for (int j = W - 1; j >= 0; --j) sum = less_product(sum, w[k][Inner + W + j], right[j]);
#pragma unroll
                for (int j = 1; j < Inner; ++j)
                    if (j > k) sum = less_product(sum, w[k][j], inner[j]);
                inner[k] = sum;
            }
        }

        // Makes the first rows from a segment whose right joint begins with the inner unknowns.
        __device__ void open(const Segment& a) {
#pragma unroll unroll
            for (int i = 0; i < W; ++i) {
#pragma unroll
                for (int j = 0; j < W; ++j) w[i][Inner + j] = a.of[i][j];
#pragma unroll
                for (int j = 0; j < Inner + W; ++j) w[i][j < Inner ? j : W + j] = j < W ? a.of[i][W + j] : T{};
                w[i][Inner + SIDE] = a.of[i][SIDE];
            }
        }

        // Makes row i from `entries`, which multiply the inner unknowns and then the right joint.
        __device__ void set_row(int i, const T* entries, T side) {
#pragma unroll
            for (int j = 0; j < W; ++j) w[i][Inner + j] = T{};
#pragma unroll
            for (int j = 0; j < Inner + W; ++j) w[i][j < Inner ? j : W + j] = entries[j];
            w[i][Inner + SIDE] = side;
        }
    };

    struct Pivots : Front<W> {
        __device__ Segment merge(const Segment& a, const Segment& b) {
            this->open(a);
#pragma unroll unroll
            for (int i = 0; i < W; ++i) this->set_row(W + i, b.of[i], b.of[i][SIDE]);
            return this->reduce();
        }

        __device__ Joint joint(const Ends<Joint>& ends) const {
            Joint middle;
            this->solve(ends.left.of, ends.right.of, middle.of);
            return middle;
        }
    };

    struct Chunk {
        static constexpr int STEPS = CHUNK<T> - W;  // the first W rows are a segment as they stand
        Front<1> fronts[STEPS ? STEPS : 1];

        __device__ Segment reduce(const T (&rows)[W + 2][CHUNK<T>]) {
            Segment segment;
#pragma unroll
            for (int i = 0; i < W; ++i) {
#pragma unroll
                for (int j = 0; j < SIDE; ++j) segment.of[i][j] = i <= j && j <= i + W ? rows[j - i][i] : T{};
                segment.of[i][SIDE] = rows[W + 1][i];
            }
#pragma unroll unroll
            for (int step = 0; step < STEPS; ++step) {
                T entries[W + 1];
#pragma unroll
                for (int j = 0; j <= W; ++j) entries[j] = rows[j][W + step];
                fronts[step].open(segment);
                fronts[step].set_row(W, entries, rows[W + 1][W + step]);
                segment = fronts[step].reduce();
            }
            return segment;
        }

        __device__ void solve(const Ends<Joint>& ends, T (&x)[CHUNK<T>]) const {
            T all[CHUNK<T> + W];
#pragma unroll
            for (int j = 0; j < W; ++j) all[j] = ends.left.of[j], all[CHUNK<T> + j] = ends.right.of[j];
#pragma unroll unroll
            for (int step = STEPS - 1; step >= 0; --step) fronts[step].solve(all, all + W + step + 1, all + W + step);
#pragma unroll
            for (int i = 0; i < CHUNK<T>; ++i) x[i] = all[Reach + i];
        }
    };

    __device__ static Segment padding() {
        Segment segment{};
#pragma unroll
        for (int i = 0; i < W; ++i) segment.of[i][Reach + i] = make<T>(1);
        return segment;
    }

    // The outer half of each joint lies outside the matrix, which leaves W equations in W unknowns.
    __device__ static Ends<Joint> ends(const Segment& whole) {
        T w[W][W + 1];
#pragma unroll
        for (int i = 0; i < W; ++i)
#pragma unroll
            for (int j = 0; j <= W; ++j) w[i][j] = whole.of[i][j < W ? Reach + j : SIDE];
#pragma unroll unroll
        for (int k = 0; k < W; ++k) eliminate<unroll>(w, k);
#pragma unroll unroll
        for (int k = W - 2; k >= 0; --k)
#pragma unroll
            for (int j = 1; j < W; ++j)
                if (j > k) w[k][W] = less_product(w[k][W], w[k][j], w[j][W]);
        Ends<Joint> found{};
#pragma unroll
        for (int j = 0; j < Reach; ++j) found.left.of[Reach + j] = w[j][W], found.right.of[j] = w[Reach + j][W];
        return found;
    }
};
