// How the block rows of a triangle are dealt out to warps, and what the solve and the factorizations share.
//
// A block is cut into square tiles of at most 8 rows, the last ones padded, and a lane keeps one line of a tile in
// registers. A warp takes a slice: a few adjacent seats, whose rows are all of one level and so never wait for each other.
#pragma once
#include "blocks/views.cuh"
#include "dataflow.cuh"

// All bits are set in an empty one.
struct __align__(16) Seat {
    int row;
    int first, count;  // its entries strictly inside the triangle
    int diagonal;      // the position in the values of its diagonal block, or -1
};

// Mirrors the struct in block_triangular.pyx.
struct Seating {
    Seat* seats;
    int64 slices;
    int per_slice;
    int split;   // groups of lanes to a row, a power of two
    int strips;  // tiles along the side of a block
    Blocking block;

    __device__ Seat seat(int64 slice, int nth) const {
        return nth < per_slice ? seats[slice * per_slice + nth] : Seat{-1, -1, -1, -1};
    }
};

// A division whose slow part, the inverse, was done before the dividend was known.
template <typename T>
__device__ __noinline__ T slow_quotient(T dividend, T divisor) { return dividend / divisor; }

template <typename T>
__device__ inline T quotient(T dividend, T divisor, T inverse) {
    const T rough = dividend * inverse, exact = multiply_add(multiply_add(-rough, divisor, dividend), inverse, rough);
    return is_finite(exact) ? exact : slow_quotient(dividend, divisor);
}

// line[at], without taking `line` out of the registers.
template <typename T, int Side>
__device__ inline T pick(const T (&line)[Side], int at) {
    T chosen = line[0];
#pragma unroll
    for (int i = 1; i < Side; ++i) chosen = at == i ? line[i] : chosen;
    return chosen;
}
