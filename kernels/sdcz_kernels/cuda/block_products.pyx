# distutils: language = c++
"""Launchers of src/blocks/products.cu and src/blocks/patterns.cu."""

from libc.stdint cimport int64_t, uintptr_t

from sdcz_kernels.blocks cimport BlockProduct, BlockProducts, Bsr, Selection, area, flipped
from sdcz_kernels.cuda.checks cimport Inspection
from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, cover, pack
from sdcz_kernels.cuda.sorting cimport key_offsets, sort_positions
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.views cimport ADJOINT, PLAIN, Csr, Dense, Precision, Scalar, element_size, is_complex

from sdcz_kernels import faults
from sdcz_kernels.cuda.tuning import TUNING


cdef struct Job:
    Scalar alpha
    Scalar beta
    Bsr a
    Selection selection
    const int* source
    Dense b
    Dense c
    bint conjugate_a
    bint conjugate_b


cdef struct Factor:
    int value
    unsigned reciprocal


cdef struct Teams:
    Factor side
    Factor group
    Factor split
    int count
    int strips
    int panels
    int longest


cdef enum:  # in the order of SHARES
    NARROW
    WIDE
    PANEL
    LINES


cdef enum:
    WIDE_BYTES = 16
    MOST_SIDE = 16  # of a tile, whose elements one thread block must cover


cdef tuple LINE_SIZES = (2, 3, 4, 5, 8)
SHARES = ("Narrow<{T}>", "Wide<{T}>", "Panel<{T}>", *[f"Lines<{{T}}, {size}>" for size in LINE_SIZES])
cdef Kernel GATHER = Kernel("blocks/products.cu", "gather_blocks<{T}, {V}>", SHARES)
cdef Kernel SCATTER = Kernel("blocks/products.cu", "scatter_blocks<{T}>")
cdef Kernel CLAIM_BLOCKS = Kernel("blocks/patterns.cu", "claim_blocks")
cdef Kernel COLUMN_KEYS = Kernel("blocks/patterns.cu", "column_keys")
cdef Kernel NAME_ROWS = Kernel("blocks/patterns.cu", "name_rows")
cdef Kernel MARK_SELECTION = Kernel("blocks/patterns.cu", "mark_selection")
cdef Kernel CHECK_SELECTION = Kernel("blocks/patterns.cu", "check_selection")


cdef inline Factor factor(int value) noexcept:
    return Factor(value, (1 << 20) // value + 1)


cdef int choose(Precision p, const Job* job) except -1:
    if job.c.cols > 1 or job.b.row_stride != 1 or job.source != NULL or job.conjugate_a or job.conjugate_b:
        return PANEL
    cdef int size = job.a.block.rows
    cdef bint aligned = <uintptr_t>job.a.pattern.values % WIDE_BYTES == 0
    if size in LINE_SIZES and (aligned or size % 2):
        return LINES + LINE_SIZES.index(size)
    return WIDE if aligned and size <= MOST_SIDE and area(job.a.block) * element_size(p) % WIDE_BYTES == 0 else NARROW


cdef int gather(Queue q, Precision p, const Job* job) except -1:
    cdef int variant = choose(p, job), size = job.a.block.rows
    cdef int threads = TUNING.BSR_LINE_THREADS if variant >= LINES else TUNING.BSR_THREADS
    cdef int strips = ceil_div(size, MOST_SIDE), side = ceil_div(size, strips)
    cdef int group = side if variant >= LINES else side * side
    if variant == WIDE:
        group = group * element_size(p) // WIDE_BYTES
    cdef bint wide_lines = variant >= LINES and element_size(p) >= 8
    cdef int64_t share = TUNING.bsr_wide_line_blocks if wide_lines else TUNING.bsr_group_blocks
    cdef int split = max(1, min(ceil_div(job.a.pattern.nnz, share * max(job.a.pattern.rows, 1)), threads // group))
    cdef int panels = ceil_div(job.c.cols * element_size(p), TUNING.BSR_PANEL_BYTES)
    cdef Teams teams
    teams.side, teams.group, teams.split = factor(side), factor(group), factor(split)
    teams.count, teams.strips, teams.panels = threads // group // split, strips, panels
    teams.longest = split * <int>TUNING.bsr_long_blocks
    cdef Shape shape = Shape(ceil_div(job.selection.count, teams.count) * strips * panels, threads, 0)
    return GATHER.launch(q, p, variant, shape, pack(job[0], teams))


cdef int multiply_transposed(Queue q, Precision p, const Job* job, int count) except -1:
    """The first `count` blocks are sorted by column and gathered, which also scales c. Any others are scattered."""
    cdef Csr a = job.a.pattern
    cdef bint masked = job.selection.rows != NULL
    cdef Block scratch = q.scratch(sizeof(int) * (4 * <size_t>count + a.cols + 1) + (a.cols if masked else 0))
    cdef int* owners = <int*>scratch.data
    cdef int* keys = owners + count
    cdef int* ind = keys + count
    cdef int* order = ind + count
    cdef int* ptr = order + count
    cdef char* wanted = <char*>(ptr + a.cols + 1) if masked else NULL
    cdef Shape by_rows = cover(<int64_t>32 * a.rows)
    if count:
        q.fill(owners, 0xFF, sizeof(int) * count)
        CLAIM_BLOCKS.run(q, by_rows, pack(a, job.selection, count, owners))
        COLUMN_KEYS.run(q, cover(count), pack(a, owners, count, keys))
        sort_positions(q, keys, count, a.cols, ind, order)
    key_offsets(q, ind, count, a.cols, ptr)
    NAME_ROWS.run(q, cover(max(count, <int64_t>a.cols + 1)), pack(a, owners, order, count, ptr, ind))
    cdef Job by_columns = job[0]
    by_columns.a.pattern = Csr(a.values, ptr, ind, count, a.cols, a.rows, count, a.base)
    by_columns.a.block = flipped(job.a.block)
    by_columns.selection.ends, by_columns.source = ptr + 1, order
    gather(q, p, &by_columns)
    if masked:
        q.fill(wanted, 0, a.cols)
        MARK_SELECTION.run(q, cover(job.selection.count), pack(job.selection, a.base, wanted))
    return SCATTER.launch(q, p, 0, by_rows, pack(job[0], wanted, owners, count))


cdef class CudaBlockProducts(BlockProducts):
    cdef int multiply(self, Queue q, Precision p, const BlockProduct* product) except -1:
        if product.selection.count == 0 or product.c.cols == 0:
            return 0
        cdef Job job = Job(
            product.alpha, product.beta, product.a, product.selection, NULL, product.b, product.c,
            product.op == ADJOINT and is_complex(p), product.conjugate_b and is_complex(p),
        )
        if product.op == PLAIN:
            return gather(q, p, &job)
        return multiply_transposed(q, p, &job, product.a.pattern.nnz if product.deterministic else 0)

    cdef int check(self, Queue q, Csr a, Selection selection) except -1:
        cdef Inspection inspection = Inspection(q)
        CHECK_SELECTION.run(q, cover(<int64_t>32 * selection.count), pack(a, selection, inspection.block.data))
        inspection.collect()
        cdef int64_t fault = inspection.found.outside
        if fault < 0:
            return 0
        cdef int row = fault >> 32, k = <int>fault - 1
        if selection.rows != NULL:
            row = inspection.read(selection.rows + row) - a.base
        if k >= 0:
            raise faults.bad_column(<uintptr_t>a.ind, row, inspection.read(a.ind + k), a.base, a.cols)
        start, end = inspection.read(a.ptr + row), inspection.read(selection.ends + row)
        raise faults.bad_range(<uintptr_t>a.ptr, <uintptr_t>selection.ends, row, start, end, a.base, a.capacity)


PRIMITIVES = CudaBlockProducts()
