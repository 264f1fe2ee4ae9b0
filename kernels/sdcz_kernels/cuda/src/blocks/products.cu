// c = alpha a b + beta c for a matrix of square blocks, and the same with a's transpose.
//
// Work: a group of threads lies over one tile of a block in the order of memory, so loads coalesce in either direction,
//       and each thread keeps a sum for each of its places. A block of more than one tile has a thread block for each
//       strip of tiles. A team of groups takes the blocks of a row in turn, and its sums meet in shared memory. The
//       whole thread block takes a long row.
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

// The blocks first, first + step, ... before `last`.
struct Stride {
    unsigned first, last, step;
};

// A thread's share of a tile of any size: `Run` adjacent values, which need a block of one tile if they are several.
// A Panel of more than one column also takes strides, conjugation and `source`.
template <typename T, int Run, int Panel>
struct Elements {
    static constexpr bool GENERAL = Panel > 1;
    static constexpr int PLACES = Run, PANEL = Panel, SIDE = 0, THREADS = BSR_THREADS, BLOCKS = GENERAL ? 3 : BSR_BLOCKS;
    static constexpr int BATCH = GENERAL ? 2 : Run * sizeof(T) < 16 ? 2 * BSR_BATCH : BSR_BATCH;

    int rows[Run], cols[Run];

    __device__ Elements(const Blocking& block, const Teams& teams, int rank) {
#pragma unroll
        for (int v = 0; v < Run; ++v) {
            const int major = teams.side.into(rank * Run + v), minor = rank * Run + v - major * teams.side.value;
            rows[v] = block.by_rows ? major : minor, cols[v] = block.by_rows ? minor : major;
        }
    }

    __device__ int2 place(const Blocking&, int v) const { return make_int2(rows[v], cols[v]); }

    __device__ void add(const Job<T>& job, Stride blocks, int side, int top, int64 column, T (&sums)[Panel][Run]) const {
        const int size = job.a.block.rows;
        if (top + rows[0] >= size) return;
        for (int left = 0; left + cols[0] < size; left += side) add_tiles(job, blocks, top, left, column, sums);
    }

    __device__ void add_tiles(const Job<T>& job, Stride blocks, int top, int left, int64 column, T (&sums)[Panel][Run]) const {
        const Blocking& block = job.a.block;
        const T* own = job.a.pattern.values + int64(top + rows[0]) * block.row_step() + int64(left + cols[0]) * block.col_step();
        const int64 b_step = GENERAL ? job.b.row_stride : 1;
        const T* b = job.b.data + (left - int64(job.a.pattern.base) * block.cols) * b_step;
        for (unsigned first = blocks.first; first < blocks.last; first += BATCH * blocks.step) {
            Values<T, Run> values[BATCH];
            int columns[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; ++i) {
                const unsigned k = first + i * blocks.step;
                const bool exists = k < blocks.last;
                const unsigned position = GENERAL && job.source && exists ? job.source[k] : k;
                columns[i] = exists ? job.a.pattern.ind[k] : -1;
                values[i] = exists ? *reinterpret_cast<const Values<T, Run>*>(own + position * block.area()) : Values<T, Run>{};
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
};

// The share of one of `Size` threads in a block of that size, for a plain vector. Its places are known when compiling,
// which saves most of the instructions: `Elements` is bound by them where values are small.
template <typename T, int Size>
struct Lines {
    static constexpr int WIDEST = 16 / sizeof(T), EVEN = Size & -Size, RUN = EVEN < WIDEST ? EVEN : WIDEST;
    static constexpr int PLACES = Size, PANEL = 1, SIDE = Size, THREADS = BSR_LINE_THREADS;
    static constexpr int BLOCKS = BSR_LINE_BLOCKS / (Size * sizeof(T) > 48 ? 2 : 1);
    static constexpr int FIT = BSR_LINE_BYTES / (Size * sizeof(T)), BATCH = FIT < 1 ? 1 : FIT > 4 ? 4 : FIT;

    int rank, major, minor;

    __device__ Lines(const Blocking&, const Teams&, int rank)
        : rank(rank), major(unsigned(rank * RUN) / Size), minor(rank * RUN - major * Size) {}

    __device__ int2 place(const Blocking& block, int v) const {
        const int along = major + v / RUN * RUN, across = minor + v % RUN;
        return block.by_rows ? make_int2(along, across) : make_int2(across, along);
    }

    __device__ void add(const Job<T>& job, Stride blocks, int, int, int64, T (&sums)[1][Size]) const {
        if (job.a.block.by_rows) add_blocks<true>(job, blocks, sums[0]);
        else add_blocks<false>(job, blocks, sums[0]);
    }

    template <bool ByRows>
    __device__ void add_blocks(const Job<T>& job, Stride blocks, T (&sums)[Size]) const {
        const auto* own = reinterpret_cast<const Values<T, RUN>*>(job.a.pattern.values) + rank;
        const T* x = job.b.data + ((ByRows ? minor : major) - job.a.pattern.base * Size);
#pragma unroll 1
        for (unsigned first = blocks.first; first < blocks.last; first += BATCH * blocks.step) {
            Values<T, RUN> values[BATCH][Size / RUN];
            unsigned columns[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; ++i) {  // past the row's end, the first block is loaded again and then dropped
                const unsigned k = first + i * blocks.step < blocks.last ? first + i * blocks.step : first;
                columns[i] = job.a.pattern.ind[k];
#pragma unroll
                for (int d = 0; d < Size / RUN; ++d) values[i][d] = own[uint64(k) * (Size * Size / RUN) + d * Size];
            }
#pragma unroll
            for (int i = 0; i < BATCH; ++i) {
#pragma unroll
                for (int v = 0; v < Size; ++v) {
                    const T factor = x[uint64(columns[i]) * Size + (ByRows ? v % RUN : v / RUN * RUN)];
                    const T sum = multiply_add(values[i][v / RUN].of[v % RUN], factor, sums[v]);
                    sums[v] = i == 0 || first + i * blocks.step < blocks.last ? sum : sums[v];
                }
            }
        }
    }
};

template <typename T, typename Share>
struct Gather {
    static constexpr int PANEL = Share::PANEL;
    static constexpr int PARTIALS = Share::THREADS * (Share::PLACES + (PANEL == 1) * (Share::SIDE ? 1 : Share::PLACES));

    const Job<T>& job;
    const Teams& teams;
    T (&partials)[PANEL][PARTIALS];
    const Share share;
    int top = 0;       // of the strip, in its block
    int64 column = 0;  // the panel's first

    // The blocks of the n-th selected row.
    __device__ int2 span(int nth) const { return job.selection.blocks(job.a.pattern, job.selection.row(nth, job.a.pattern.base)); }

    // Gives `count` selected rows from `first` on, each to `split` groups; this thread is in group `part` of `team`.
    // A row of more than `longest` blocks counts as empty. Returns whether there was one.
    __device__ bool pass(int first, int count, int split, int team, int part, int longest, T beta) {
        const int side = Share::SIDE ? Share::SIDE : teams.side.value, size = Share::SIDE ? side : job.a.block.rows;
        const int outputs = count * side, pitch = outputs | (PANEL == 1);  // odd, to spread the writes over the banks
        bool skipped = false;
        if (team < count) {
            const int2 blocks = span(first + team);
            T sums[PANEL][Share::PLACES] = {};
            skipped = blocks.y - blocks.x > longest;
            if (!skipped) share.add(job, {unsigned(blocks.x + part), unsigned(blocks.y), unsigned(split)}, side, top, column, sums);
#pragma unroll
            for (int v = 0; v < Share::PLACES; ++v) {
                const int2 at = share.place(job.a.block, v);
#pragma unroll
                for (int j = 0; j < PANEL; ++j) partials[j][(part * side + at.y) * pitch + team * side + at.x] = sums[j][v];
            }
        }
        skipped = __syncthreads_or(skipped);
#pragma unroll 1
        for (int at = threadIdx.x; at < outputs * PANEL; at += Share::THREADS) {
            const int j = PANEL > 1 ? at / outputs : 0, output = at - j * outputs;
            const int nth = teams.side.into(output), row = top + output - nth * side;
            if (row >= size || column + j >= job.c.cols) continue;
            T sum{};
#pragma unroll 1
            for (int group = 0; group < split; ++group)
                for (int col = 0; col < side; ++col) sum += partials[j][(group * side + col) * pitch + output];
            const int64 i = int64(job.selection.row(first + nth, job.a.pattern.base)) * size + row;
            blend(PANEL > 1 ? &job.c(i, column + j) : job.c.data + i, job.alpha.get() * sum, beta);
        }
        return skipped;
    }
};

template <typename T> using Narrow = Elements<T, 1, 1>;
template <typename T> using Wide = Elements<T, 16 / sizeof(T), 1>;
template <typename T> using Panel = Elements<T, 1, BSR_PANEL_BYTES / sizeof(T)>;

template <typename T, typename Share>
__global__ void __launch_bounds__(Share::THREADS, Share::BLOCKS) gather_blocks(Job<T> job, Teams teams) {
    __shared__ T partials[Share::PANEL][Gather<T, Share>::PARTIALS];
    const int group = teams.group.into(threadIdx.x);
    Gather<T, Share> work{job, teams, partials, Share(job.a.block, teams, threadIdx.x - group * teams.group.value)};
    unsigned index = blockIdx.x;
    if (Share::PANEL > 1) work.column = int64(index % teams.panels) * Share::PANEL, index /= teams.panels;
    if (!Share::SIDE && teams.strips > 1) work.top = index % teams.strips * teams.side.value, index /= teams.strips;
    const int first = index * teams.count, count = min(teams.count, job.selection.count - first);
    const int team = teams.split.into(group), split = teams.split.value;
    if (!work.pass(first, count, split, team, group - team * split, teams.longest, job.beta.get())) return;

    const int groups = teams.count * split;
#pragma unroll 1
    for (int nth = first; nth < first + count; ++nth) {
        const int2 blocks = work.span(nth);
        if (blocks.y - blocks.x <= teams.longest) continue;
        __syncthreads();  // the pass before has read its partial sums and written c
        work.pass(nth, 1, groups, group >= groups, group, 0x7fffffff, make<T>(1));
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
