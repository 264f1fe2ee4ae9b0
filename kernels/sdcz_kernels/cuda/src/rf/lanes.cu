// Factors and solves many members at once. Arrays are interleaved: an element of 32 members is 32 adjacent cells.
//
// Work:  a warp to one entry, or one unknown, of 32 members, and a lane to a member. Each is a dot product of earlier
//        results. The indices are shared, every load is contiguous, and nothing is padded.
// Needs: the results and *ticket blank; `flagged` -1 for each member. See dataflow.cuh.
// Bits:  the same on every run: one lane sums a result, in the order of its terms.
#include "rf/pivots.cuh"

// One result: (the element `source` of the input - its terms) / the entry `pivot` of the factors. -1 means none.
// The entry of a pivot names itself.
struct __align__(8) Step {
    int target, source, pivot, row, first, last;
};

// Mirrors the struct in rf_lanes.pyx.
struct Program {
    const Step* steps;  // each comes after all that it waits for
    const int2* terms;  // an entry of the factors, and the result that it multiplies
    int count;
};

// This lane's member of an interleaved array.
template <typename T>
struct Lane {
    T* data;

    __device__ Lane(T* all, int64 length, int member) : data(all + member / 32 * length * 32 + member % 32) {}
    __device__ T& operator[](int i) const { return data[int64(i) * 32]; }
};

// A cell changes only once, so a cached copy that is not blank is right.
__device__ inline Value glance(const Value& cell) { return {__ldca(cell.words)}; }
__device__ inline double settle(Value seen, const Value& cell) { return seen.blank() ? await(&cell) : seen.value(); }

template <int Terms>
__device__ inline double subtract_terms(const Program& program, const Step& step, Lane<Value> factors, Lane<Value> results, double sum) {
    for (int first = step.first; first < step.last; first += Terms) {
        int2 terms[Terms];
        Value left[Terms], right[Terms];
#pragma unroll
        for (int i = 0; i < Terms; ++i) terms[i] = program.terms[first + min(i, step.last - 1 - first)];
#pragma unroll
        for (int i = 0; i < Terms; ++i) {
            const bool exists = i < step.last - first;
            left[i] = exists ? glance(factors[terms[i].x]) : Value{};
            right[i] = exists ? glance(results[terms[i].y]) : Value{};
        }
#pragma unroll
        for (int i = 0; i < Terms; ++i)
            sum = fma(-settle(left[i], factors[terms[i].x]), settle(right[i], results[terms[i].y]), sum);
    }
    return sum;
}

// Calls work(step, member) for every step and member. The warps of a block take adjacent steps, which share operands.
template <typename Work>
__device__ inline void for_each_step(const Program& program, int members, unsigned* ticket, Work work) {
    const unsigned groups = (members + 31u) / 32;
    while (true) {
        const unsigned drawn = draw(ticket);
        const int64 first = int64(drawn / groups) * RF_LANE_WARPS, own = first + threadIdx.x / 32;
        const int member = drawn % groups * 32 + lane_id();
        if (first >= program.count) return;
        if (own < program.count && member < members) work(program.steps[own], member);
    }
}

__global__ void __launch_bounds__(32 * RF_LANE_WARPS, RF_LANE_FACTOR_BLOCKS)
factor_lanes(Program program, int members, const double* given, int given_count, Threshold threshold, Value* cells,
             unsigned* ticket, unsigned* flagged) {
    for_each_step(program, members, ticket, [=](Step step, int member) {
        const Lane<Value> factors(cells, program.count, member);
        const bool divided = step.pivot >= 0 && step.pivot != step.target;
        const Value pivot = divided ? glance(factors[step.pivot]) : Value{};
        double sum = step.source < 0 ? 0 : Lane<const double>(given, given_count, member)[step.source];
        sum = subtract_terms<RF_LANE_FACTOR_TERMS>(program, step, factors, factors, sum);
        if (divided) sum = Pivot::of_column(settle(pivot, factors[step.pivot])).into(sum);
        if (step.pivot == step.target && threshold.flags(sum)) {
            atomicMin(flagged + member, unsigned(step.row));
            sum = threshold.boosted(sum);
        }
        factors[step.target].publish(sum);
    });
}

// The unknowns of a member are f, then inverse(L) f, then x, then the partial sums of long rows.
__global__ void __launch_bounds__(32 * RF_LANE_WARPS, RF_LANE_SOLVE_BLOCKS)
solve_lanes(Program program, int members, Value* cells, int entries, Value* all_unknowns, int64 length, unsigned* ticket) {
    for_each_step(program, members, ticket, [=](Step step, int member) {
        const Lane<Value> factors(cells, entries, member), unknowns(all_unknowns, length, member);
        const Value start = glance(unknowns[step.source]);
        const Pivot pivot = Pivot::of(step.pivot < 0 ? 1 : factors[step.pivot].value());
        const double sum = subtract_terms<RF_LANE_SOLVE_TERMS>(program, step, factors, unknowns, 0);
        unknowns[step.target].publish(pivot.into(settle(start, unknowns[step.source]) + sum));
    });
}
