// c = alpha a b + beta c for a matrix of square blocks, and the same with a's transpose.
//
// Work: a group of threads lies over one tile of a block, each thread on `Run` adjacent values, so loads coalesce in
//       either direction. A block of more than one tile has a thread block for each strip of tiles. A team of groups
//       takes the blocks of a row in turn, and its sums meet in shared memory. The whole thread block takes a long row.
// Bits: the order of every sum depends on the pattern alone, except in `scatter_blocks`. No block waits for another.
#include "blocks/views.cuh"
#include "warp.cuh"

// Mirrors the struct in block_products.pyx.
template <typename T>
struct Job {
    Scalar<T> alpha, beta;
    Bsr<T> a;
    Selection selection;
    const int* source;  // each block's position in the values; null if that is its own
    Dense<T> b, c;
    int conjugate_a, conjugate_b;
};

// Division of a number below 1024 by one that the launcher knows.
struct Factor {
    int value;
    unsigned reciprocal;  // 2^20 / value + 1

    __device__ int into(int number) const { return number * reciprocal >> 20; }
};

// Mirrors the struct in block_products.pyx.
struct Teams {
    Factor side;   // of a tile
    Factor group;  // its threads
    Factor split;  // groups to a team
    int count;     // teams to a thread block
    int strips, panels;
    int longest;  // row that a team takes alone
};

template <typename T, int Run>
struct __align__(Run * sizeof(T)) Values {
    T of[Run];
};

// A Panel of more than one column also takes strides, conjugation and `source`.
template <typename T, int Run, int Panel>
struct Gather {
    static constexpr bool GENERAL = Panel > 1;
    static constexpr int BATCH = GENERAL ? 2 : Run * sizeof(T) < 16 ? 2 * BSR_BATCH : BSR_BATCH;
    static constexpr int PARTIALS = BSR_THREADS * Run * (GENERAL ? 1 : 2);

    const Job<T>& job;
    const Teams& teams;
    T (&partials)[Panel][PARTIALS];
    int top = 0;      // of the strip, in its block
    int64 column = 0;  // the panel's first
    int group, rows[Run], cols[Run];

    __device__ Gather(const Job<T>& job, const Teams& teams, T (&partials)[Panel][PARTIALS])
        : job(job), teams(teams), partials(partials), group(teams.group.into(threadIdx.x)) {
#pragma unroll
        for (int v = 0; v < Run; ++v) {
            const int element = (threadIdx.x - group * teams.group.value) * Run + v;
            const int major = teams.side.into(element), minor = element - major * teams.side.value;
            rows[v] = job.a.block.by_rows ? major : minor, cols[v] = job.a.block.by_rows ? minor : major;
        }
    }

    // The blocks of the n-th selected row.
    __device__ int2 span(int nth) const { return job.selection.blocks(job.a.pattern, job.selection.row(nth, job.a.pattern.base)); }

    // Adds this thread's share of the blocks first, first + step, ... before `last`, in the tile that starts at `left`.
    __device__ void add_blocks(unsigned first, unsigned last, int step, int left, T (&sums)[Panel][Run]) const {
        const Blocking& block = job.a.block;
        const T* own = job.a.pattern.values + int64(top + rows[0]) * block.row_step() + int64(left + cols[0]) * block.col_step();
        const int64 b_step = GENERAL ? job.b.row_stride : 1;
        const T* b = job.b.data + (left - int64(job.a.pattern.base) * block.cols) * b_step;
        for (; first < last; first += BATCH * step) {
            Values<T, Run> values[BATCH];
            int columns[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; ++i) {
                const unsigned k = first + i * step, position = GENERAL && job.source && k < last ? job.source[k] : k;
                columns[i] = k < last ? job.a.pattern.ind[k] : -1;
                values[i] = k < last ? *reinterpret_cast<const Values<T, Run>*>(own + position * block.area()) : Values<T, Run>{};
            }
#pragma unroll
            for (int j = 0; j < Panel; ++j) {
                const T* vector = GENERAL ? b + min(column + j, job.b.cols - 1) * job.b.col_stride : b;
#pragma unroll
                for (int i = 0; i < BATCH; ++i) {
#pragma unroll
                    for (int v = 0; v < Run; ++v) {
                        const T factor = columns[i] < 0 ? T{} : vector[(int64(columns[i]) * block.cols + cols[v]) * b_step];
                        sums[j][v] = multiply_add(conjugate(values[i].of[v], GENERAL && job.conjugate_a),
                                                  conjugate(factor, GENERAL && job.conjugate_b), sums[j][v]);
                    }
                }
            }
        }
    }

    // Gives `count` selected rows from `first` on, each to `split` groups; this thread is in group `part` of `team`.
    // A row of more than `longest` blocks counts as empty. Returns whether there was one.
    __device__ bool pass(int first, int count, int split, int team, int part, int longest, T beta) {
        const int side = teams.side.value, size = job.a.block.rows, outputs = count * side, pitch = outputs | !GENERAL;
        bool skipped = false;
        if (team < count) {
            const int2 blocks = span(first + team);
            T sums[Panel][Run] = {};
            skipped = blocks.y - blocks.x > longest;
            if (!skipped && top + rows[0] < size)
                for (int left = 0; left + cols[0] < size; left += side) add_blocks(blocks.x + part, blocks.y, split, left, sums);
#pragma unroll
            for (int j = 0; j < Panel; ++j)
#pragma unroll
                for (int v = 0; v < Run; ++v) partials[j][(part * side + cols[v]) * pitch + team * side + rows[v]] = sums[j][v];
        }
        skipped = __syncthreads_or(skipped);
        for (int at = threadIdx.x; at < outputs * Panel; at += BSR_THREADS) {
            const int j = GENERAL ? at / outputs : 0, output = at - j * outputs;
            const int nth = teams.side.into(output), row = top + output - nth * side;
            if (row >= size || column + j >= job.c.cols) continue;
            T sum{};
#pragma unroll 4
            for (int term = 0; term < split * side; ++term) sum += partials[j][term * pitch + output];
            const int64 i = int64(job.selection.row(first + nth, job.a.pattern.base)) * size + row;
            blend(GENERAL ? &job.c(i, column + j) : job.c.data + i, job.alpha.get() * sum, beta);
        }
        return skipped;
    }
};

enum Variant { NARROW, WIDE, PANEL };  // a thread loads one value, 16 bytes, or one value for several columns of c

template <typename T, Variant V>
__global__ void __launch_bounds__(BSR_THREADS, V == PANEL ? 3 : BSR_BLOCKS) gather_blocks(Job<T> job, Teams teams) {
    constexpr int Run = V == WIDE ? 16 / sizeof(T) : 1, Panel = V == PANEL ? BSR_PANEL_BYTES / sizeof(T) : 1;
    using Work = Gather<T, Run, Panel>;
    __shared__ T partials[Panel][Work::PARTIALS];
    Work work(job, teams, partials);
    unsigned index = blockIdx.x;
    if (Work::GENERAL) work.column = int64(index % teams.panels) * Panel, index /= teams.panels;
    if (teams.strips > 1) work.top = index % teams.strips * teams.side.value, index /= teams.strips;
    const int first = index * teams.count, count = min(teams.count, job.selection.count - first);
    const int team = teams.split.into(work.group), split = teams.split.value;
    if (!work.pass(first, count, split, team, work.group - team * split, teams.longest, job.beta.get())) return;

    const int groups = teams.count * split;
    for (int nth = first; nth < first + count; ++nth) {
        const int2 blocks = work.span(nth);
        if (blocks.y - blocks.x <= teams.longest) continue;
        __syncthreads();  // the pass before has read its partial sums and written c
        work.pass(nth, 1, groups, work.group >= groups, work.group, 0x7fffffff, make<T>(1));
    }
}

// c += alpha a' b, in the rows that are `wanted`, or all if that is null. A warp takes a row of a, and a lane one column
// of a block. The first `count` blocks have been gathered already, for the rows that are their `owners`.
template <typename T>
__global__ void scatter_blocks(Job<T> job, const char* wanted, const int* owners, int count) {
    const Csr<T>& a = job.a.pattern;
    const int64 row = thread_id() / 32, size = job.a.block.rows;
    if (row >= a.rows) return;
    const int2 blocks = job.selection.blocks(a, row);
    for (int64 at = blocks.x * size + lane_id(); at < blocks.y * size; at += 32) {
        const int k = at / size, col = at - k * size;
        if (k < count && owners[k] == row) continue;
        const int target = a.ind[k] - a.base;
        if (wanted && !wanted[target]) continue;
        const T* values = job.a.values(k) + col * job.a.block.col_step();
        for (int64 j = 0; j < job.c.cols; ++j) {
            T sum{};
            for (int i = 0; i < size; ++i)
                sum = multiply_add(conjugate(values[i * job.a.block.row_step()], job.conjugate_a),
                                   conjugate(job.b(row * size + i, j), job.conjugate_b), sum);
            atomic_add(&job.c(target * size + col, j), job.alpha.get() * sum);
        }
    }
}
