// What both layouts of the refactorization do with a pivot.
#pragma once
#include "dataflow.cuh"

using Value = Cell<double>;

__device__ __noinline__ double slow_quotient(double dividend, double divisor) { return dividend / divisor; }

// The corrected product with the inverse rounds as a division does, so that a singular matrix gives an exact zero.
struct Pivot {
    double value, inverse;

    __device__ static Pivot of(double value) { return {value, 1 / value}; }

    // A zero leaves its column undivided: infinities would hide the other small pivots.
    __device__ static Pivot of_column(double value) { return of(value == 0 ? 1 : value); }

    __device__ double into(double dividend) const {
        if (isinf(inverse)) return slow_quotient(dividend, value);
        const double guess = dividend * inverse;
        return fma(fma(-guess, value, dividend), inverse, guess);
    }
};

// Mirrors the struct in refactor.pxd.
struct Threshold {
    double zero, boost;

    __device__ bool flags(double pivot) const { return fabs(pivot) <= zero; }
    __device__ double boosted(double pivot) const { return flags(pivot) && boost > 0 ? boost : pivot; }
};

__device__ inline double await(const Value* source) {
    Value cell = Value::expecting(true);
    for (cell.poll(source); cell.blank(); cell.poll(source)) keep_waiting();
    return cell.value();
}
