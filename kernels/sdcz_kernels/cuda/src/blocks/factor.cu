// Incomplete LU and Cholesky factorizations with no fill-in, of a matrix in blocks.
//
// Work:  every tile is a task of its own, and a warp takes the same tile of each row of a slice. A group of lanes
//        subtracts the products L(i, k) U(k, j) from its tile, then factors it or divides it by a diagonal tile.
//        A tile of U is worked on as its transpose, which makes it a tile of L. Tiles are posted as they were worked
//        on, with lanes adjacent, so that every poll coalesces.
// Needs: `posted` (Side^2 cells for each tile) and *ticket blank; *pivot -1. See dataflow.cuh and seats.cuh.
// Bits:  the same on every run.
#include "blocks/seats.cuh"

// Mirrors the struct in block_triangular.pyx.
template <typename T>
struct Elimination {
    T* values;
    Cell<T>* posted;
    const int2* tasks;
    int64 task_count;
    Triangle columns;  // whose row j lists the blocks of U's column j: L's own rows for Cholesky
    Scalar<double> tolerance;
    Scalar<T> boost;
    int boosts, cholesky;
};

// The pairs of tiles whose products one tile loses: `inner` runs along the blocks `left` of L and `right` of U.
struct Terms {
    int2 row, column;  // what is left to match
    int2 own_pair;     // the last pair of blocks, which holds this tile and the diagonal one,
    int own_count;     // and how many of its tiles come before them
    int left = 0, right = 0, inner = 0, count = 0;

    __device__ bool next(const Triangle& t, const Triangle& columns, int strips) {
        if (++inner < count) return true;
        inner = 0;
        while (row.x < row.y && column.x < column.y) {
            const int ours = t.ind[row.x], theirs = columns.ind[column.x];
            if (ours == theirs) return left = row.x++, right = columns.in_values(column.x++), count = strips, true;
            if (ours < theirs) row.x = lower_bound(t.ind, row.x + 1, row.y, theirs);
            else column.x = lower_bound(columns.ind, column.x + 1, column.y, ours);
        }
        left = own_pair.x, right = own_pair.y, count = own_count, own_count = 0;
        return count > 0;
    }
};

// Waits for a line of each tile that is not null, whose cells are `step` apart.
template <typename T, int Count, int Side>
__device__ inline void await(Cell<T> (&cells)[Count][Side], const Cell<T>* (&tiles)[Count], int step) {
#pragma unroll
    for (int n = 0; n < Count; ++n)
        for (Cell<T>& cell : cells[n]) cell = Cell<T>::expecting(tiles[n]);
    // Wide tiles are watched by their last cell alone, or the polls would crowd out the work.
    for (bool whole = true;; keep_waiting(BSR_SLEEP)) {
        bool missing = false;
#pragma unroll
        for (int n = 0; n < Count; ++n) cells[n][Side - 1].poll(tiles[n] + (Side - 1) * step);
        if (whole) {
#pragma unroll
            for (int n = 0; n < Count; ++n)
#pragma unroll
                for (int v = 0; v < Side - 1; ++v) cells[n][v].poll(tiles[n] + v * step);
        }
#pragma unroll
        for (int n = 0; n < Count; ++n) missing |= cells[n][Side - 1].blank();
        whole = !__any_sync(WARP, missing);
        if (whole) {
#pragma unroll
            for (int n = 0; n < Count; ++n)
                for (const Cell<T>& cell : cells[n]) missing |= cell.blank();
            if (!__any_sync(WARP, missing)) return;
        }
        whole |= Side <= BSR_EAGER_SIDE;
    }
}

// A tile in work, as one lane sees it.
template <typename T, int Side>
struct Tile {
    const Elimination<T>& job;
    int strips, lane, first_lane;
    T line[Side];

    __device__ Cell<T>* cells(int64 block, int strip, int across) const {
        return job.posted + ((block * strips + strip) * strips + across) * (Side * Side);
    }

    // U's tile in the `strip` and the column `across`: for Cholesky, the tile of L that is its adjoint.
    __device__ Cell<T>* cells_of_u(int block, int strip, int across) const {
        return job.cholesky ? cells(block, across, strip) : cells(block, strip, across);
    }

    __device__ T from(T value, int other) const { return shuffle(value, first_lane + other); }

    __device__ void subtract(const Triangle& t, Terms terms, int strip, int across, bool upper) {
        constexpr int FIT = BSR_FACTOR_BYTES / (2 * Side * sizeof(T)), BATCH = FIT < 1 ? 1 : FIT > 3 ? 3 : FIT;
        for (bool more = terms.next(t, job.columns, strips); __any_sync(WARP, more);) {
            const Cell<T>* tiles[2 * BATCH];
            Cell<T> arrived[2 * BATCH][Side];
#pragma unroll
            for (int n = 0; n < BATCH; ++n) {
                const Cell<T>* of_l = more ? cells(terms.left, strip, terms.inner) + lane : nullptr;
                const Cell<T>* of_u = more ? cells_of_u(terms.right, terms.inner, across) + lane : nullptr;
                tiles[2 * n] = upper ? of_u : of_l, tiles[2 * n + 1] = upper ? of_l : of_u;
                more = more && terms.next(t, job.columns, strips);
            }
            await(arrived, tiles, Side);
#pragma unroll
            for (int n = 0; n < BATCH; ++n) {
                if (n && !__any_sync(WARP, tiles[2 * n] != nullptr)) break;
#pragma unroll
                for (int v = 0; v < Side; ++v) {
                    const T own = -arrived[2 * n][v].value(), other = conjugate(arrived[2 * n + 1][v].value(), job.cholesky);
#pragma unroll
                    for (int c = 0; c < Side; ++c) line[c] = multiply_add(own, from(other, c), line[c]);
                }
            }
        }
    }

    // Divides from the right by the upper triangle of U's diagonal tile, or for `upper` by the transposed unit lower
    // triangle of L's. A missing one is null.
    __device__ void divide(const Cell<T>* diagonal, bool upper, bool wanted) {
        const bool by_rows = upper || job.cholesky;
        const Cell<T>* tiles[1] = {diagonal ? diagonal + lane * (by_rows ? 1 : Side) : nullptr};
        Cell<T> arrived[1][Side];
        await(arrived, tiles, by_rows ? Side : 1);
        T column[Side];
#pragma unroll
        for (int v = 0; v < Side; ++v) column[v] = conjugate(arrived[0][v].value(), job.cholesky);
        const T divisor = wanted ? pick(column, lane) : make<T>(1), inverse = upper ? divisor : make<T>(1) / divisor;
#pragma unroll
        for (int v = 0; v < Side; ++v) {
            if (!upper) line[v] = quotient(line[v], from(divisor, v), from(inverse, v));
#pragma unroll
            for (int c = v + 1; c < Side; ++c) line[c] = multiply_add(-line[v], from(column[v], c), line[c]);
        }
    }

    // Factors a diagonal tile, of which `size` rows are no padding. Returns whether their pivots will do.
    __device__ bool factor(int size) {
        const double tolerance = job.boosts ? job.tolerance.get() : 0;
        bool sound = true;
#pragma unroll
        for (int v = 0; v < Side; ++v) {
            T pivot = from(line[v], v);
            if (v >= size) pivot = make<T>(1);
            else if (job.cholesky) sound &= real_part(pivot) > 0, pivot = make<T>(sqrt(real_part(pivot)));
            else if (job.boosts && modulus(pivot) < tolerance) pivot = job.boost.get();
            sound &= !is_zero(pivot);
            if (lane == v) line[v] = pivot;
            if (v + 1 == Side) break;
            const T multiplier = quotient(line[v], pivot, make<T>(1) / pivot);
            if (lane > v) line[v] = multiplier;
#pragma unroll
            for (int c = v + 1; c < Side; ++c) {
                const T other = from(job.cholesky ? conjugate(multiplier) : line[c], job.cholesky ? c : v);
                if (lane > v) line[c] = multiply_add(-multiplier, other, line[c]);
            }
        }
        return sound;
    }
};

// The tile in `strip` and the column `across` of the block that lies task.y entries from each row's diagonal.
template <typename T, int Side>
__device__ inline void finish_tile(const Triangle& t, const Seating& seating, const Elimination<T>& job, int2 task,
                                   int strip, int across, unsigned* pivot) {
    const bool upper = task.y > 0 || (task.y == 0 && across > strip), diagonal = task.y == 0 && across == strip;
    if (upper && job.cholesky) return;
    const int lane = lane_id() % Side;
    const Seat seat = seating.seat(task.x, lane_id() / Side);
    const int k = seat.first + seat.count + task.y - (task.y > 0 && seat.diagonal < 0);
    const bool exists = seat.row >= 0 && (task.y < 0 ? k >= seat.first : task.y > 0 ? k < t.ptr[seat.row + 1] : seat.diagonal >= 0);

    const Blocking& block = seating.block;
    const int own = (upper ? across : strip) * Side + lane, left = (upper ? strip : across) * Side;
    const int step = upper ? block.row_step() : block.col_step();
    const int width = !exists || own >= block.rows ? 0 : diagonal && job.cholesky ? lane + 1 : block.rows - left;
    T* values = job.values + k * block.area() + int64(own) * (upper ? block.col_step() : block.row_step()) + int64(left) * step;
    Tile<T, Side> tile{job, seating.strips, lane, lane_id() - lane};
#pragma unroll
    for (int c = 0; c < Side; ++c) tile.line[c] = c < width ? values[c * step] : T{};

    Terms terms{};
    int divisor = -1;  // the diagonal block of this one's column if it lies in L, else of its row
    if (exists) {
        const int column = task.y ? t.ind[k] : seat.row;
        const int2 split = t.split[column];
        divisor = task.y >= 0 ? seat.diagonal : split.x < split.y ? split.x : -1;
        terms.row = make_int2(seat.first, min(k, seat.first + seat.count)), terms.column = job.columns.strict(column);
        terms.own_pair = upper ? make_int2(divisor, k) : make_int2(k, divisor);
        terms.own_count = divisor < 0 ? 0 : left / Side;
    }
    tile.subtract(t, terms, strip, across, upper);
    if (diagonal) {
        const bool sound = tile.factor(exists ? block.rows - left : 0) && exists;
        if (pivot && !sound && seat.row >= 0 && lane == 0) atomicMin(pivot, unsigned(seat.row));
    } else {
        tile.divide(divisor < 0 ? nullptr : tile.cells(divisor, left / Side, left / Side), upper, exists);
    }
    if (!exists) return;
#pragma unroll
    for (int c = 0; c < Side; ++c) tile.cells(k, strip, across)[c * Side + lane].publish(tile.line[c]);
#pragma unroll
    for (int c = 0; c < Side; ++c)
        if (c < width) values[c * step] = tile.line[c];
}

template <typename T, int Side>
__global__ void __launch_bounds__(BSR_FACTOR_THREADS)
factor_blocks(Triangle t, Seating seating, Elimination<T> job, unsigned* ticket, unsigned* pivot) {
    const unsigned strips = seating.strips, tiles = strips * strips;
    for (int64 top; (top = int64(draw(ticket)) * (BSR_FACTOR_THREADS / 32)) < job.task_count * tiles;) {
        const int64 own = top + threadIdx.x / 32, task = tiles > 1 ? own / tiles : own;
        const unsigned tile = own - task * tiles, strip = tiles > 1 ? tile / strips : 0;
        if (task < job.task_count) finish_tile<T, Side>(t, seating, job, job.tasks[task], strip, tile - strip * strips, pivot);
    }
}
