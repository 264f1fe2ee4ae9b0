// Solves L U x = f in place, for each column of each member, with the factors of tile_factor.cu.
//
// Work:  a thread block to a block row of L, then of U. Its warps share the tiles, each waiting for the unknowns that
//        it multiplies, and the first warp solves with the diagonal tile.
// Needs: load_sides earlier on the same stream. See dataflow.cuh.
// Bits:  the same on every run: the tiles go to the warps, and their sums are added, in a fixed order.
#include "batch.cuh"
#include "rf/tiles.cuh"

// A system is one of the `sides.cols` columns from `first` on, of one member. Its cells hold three vectors
// with an element for each slot.
enum Stage { GIVEN, FORWARD, BACKWARD, STAGES };

// A backward row may finish before a forward row starts, so all of f is read first.
__global__ void load_sides(Tiling t, Matrices<double> sides, int64 first, int systems, Value* unknowns, unsigned* ticket) {
    const int64 slots = int64(t.blocks) * SIDE, system = thread_id() / slots, slot = thread_id() % slots;
    if (thread_id() == 0) *ticket = ~0u;
    if (system >= systems) return;
    Value* own = unknowns + system * STAGES * slots + slot;
    own[GIVEN * slots].publish(t.p[slot] < 0 ? 0 : sides[system / sides.cols](t.p[slot], first + system % sides.cols));
    own[FORWARD * slots] = own[BACKWARD * slots] = Value::expecting(true);
}

// Writes this warp's share of each row's sum. The tiles next to the diagonal come last, as their unknowns do.
template <bool Backward>
__device__ inline void sum_tiles(const Tiling& t, int block, const double* cells, const Value* unknowns, double* shares) {
    constexpr int COLUMNS = Backward ? 2 : 4, ROWS = Backward ? 4 : 2;
    const int diagonal = t.diagonal[block], count = Backward ? t.ptr[block + 1] - 1 - diagonal : diagonal - t.ptr[block];
    double sum[ROWS] = {};
    for (int distance = count - threadIdx.x / 32; distance > 0; distance -= RF_SOLVE_WARPS) {
        const int index = Backward ? diagonal + distance : diagonal - distance;
        const Fragment tile(t.tiles[index]);
        const Value* part = unknowns + int64(t.ind[index]) * SIDE;
        const Value* sources[COLUMNS];
        Value x[COLUMNS];
        double values[WORDS];
#pragma unroll
        for (int w = 0; w < WORDS; ++w) values[w] = tile.cell(w) < 0 ? 0 : cells[tile.cell(w)];
#pragma unroll
        for (int i = 0; i < COLUMNS; ++i) sources[i] = part + (Backward ? outer_index(i) : inner_index(i)), x[i] = Value::expecting(true);
        while (!poll_all(x, sources)) keep_waiting();
#pragma unroll
        for (int w = 0; w < WORDS; ++w) {
            double& row = sum[Backward ? w % 4 : w / 4];
            row = fma(values[w], x[Backward ? w / 4 : w % 4].value(), row);
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
        for (int mask = Backward ? 4 : 1; mask < (Backward ? 32 : 4); mask *= 2) sum[i] += shuffle_xor(sum[i], mask);
        if (Backward ? lane_id() < 4 : lane_id() % 4 == 0) shares[Backward ? inner_index(i) : outer_index(i)] = sum[i];
    }
}

// Lane i and lane i + 16 both hold row i. `columns` is the diagonal tile, with each row divided by its pivot.
template <bool Backward>
__device__ inline double substitute(const double (&columns)[SIDE][SIDE], double rest) {
    const int row = lane_id() % SIDE;
#pragma unroll
    for (int step = 0; step < SIDE - 1; ++step) {
        const int k = Backward ? SIDE - 1 - step : step;
        const double unknown = shuffle(rest, k);
        if (Backward ? row < k : row > k) rest = fma(-columns[k][row], unknown, rest);
    }
    return rest;
}

template <bool Backward>
__device__ inline void solve_block(const Tiling& t, int block, const double* cells, Value* unknowns, double* x) {
    __shared__ double columns[SIDE][SIDE], shares[RF_SOLVE_WARPS][SIDE];
    const int row = lane_id() % SIDE;
    const int64 slots = int64(t.blocks) * SIDE, slot = int64(block) * SIDE + row;
    const Tile& diagonal = t.tiles[t.diagonal[block]];
    const int own = diagonal[row].cell(row), target = t.q[slot];
    const Pivot pivot = Pivot::of(Backward && own >= 0 ? cells[own] : 1);
    for (int k = threadIdx.x / SIDE; k < SIDE; k += 2 * RF_SOLVE_WARPS) {
        const int cell = diagonal[k].cell(row);
        columns[k][row] = cell < 0 ? 0 : Backward ? pivot.into(cells[cell]) : cells[cell];
    }
    Value* found = unknowns + (Backward ? BACKWARD : FORWARD) * slots;
    double rest = threadIdx.x < 32 ? await(found - slots + slot) : 0;
    sum_tiles<Backward>(t, block, cells, found, shares[threadIdx.x / 32]);
    __syncthreads();  // the shares and the diagonal tile are written
    if (threadIdx.x >= 32) return;
#pragma unroll
    for (int warp = 0; warp < RF_SOLVE_WARPS; ++warp) rest -= shares[warp][row];
    rest = substitute<Backward>(columns, Backward ? pivot.into(rest) : rest);
    if (lane_id() < SIDE) found[slot].publish(rest);
    if (Backward && lane_id() < SIDE && target >= 0) x[target] = rest;
}

__global__ void __launch_bounds__(32 * RF_SOLVE_WARPS, RF_SOLVE_BLOCKS)
solve_tiles(Tiling t, const double* all_cells, Matrices<double> sides, int64 first, int systems, Value* all_unknowns, unsigned* ticket) {
    while (true) {
        const unsigned drawn = draw(ticket), step = drawn / systems, system = drawn % systems;
        if (step >= 2 * t.blocks) return;
        const int64 member = system / unsigned(sides.cols);
        const double* cells = all_cells + member * t.cells;
        Value* unknowns = all_unknowns + int64(system) * STAGES * SIDE * t.blocks;
        double* x = &sides[member](0, first + system % unsigned(sides.cols));
        if (step < t.blocks) solve_block<false>(t, step, cells, unknowns, x);
        else solve_block<true>(t, 2 * t.blocks - 1 - step, cells, unknowns, x);
    }
}
