# distutils: language = c++
"""Launchers of src/products.cu: every product is a gather, a scatter, or, for symmetric storage, one of each."""

from libc.limits cimport INT_MAX, INT_MIN
from libc.stdint cimport int64_t

from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, multiprocessors, pack, streaming
from sdcz_kernels.products cimport Product, Products
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.views cimport (
    ADJOINT,
    FULL,
    HERMITIAN,
    PLAIN,
    SYMMETRIC,
    TRANSPOSE,
    Csr,
    Dense,
    Precision,
    Scalar,
    column_range,
    element_size,
    is_complex,
)

from sdcz_kernels.cuda.tuning import TUNING


cdef struct Sweep:
    Scalar alpha
    Scalar beta
    Csr a
    Dense b
    Dense c
    void* extra
    int least
    int most
    bint conjugate_a
    bint conjugate_b


cdef struct Tiling:
    void* heavy_tile
    void* arrivals
    void* pieces
    int rows
    int lane_bits
    int panels
    int chunk
    int chunks


cdef enum Action:  # in the order of ACTIONS
    GATHER_VECTOR
    GATHER_PANEL
    SCATTER_ATOMIC
    SCATTER_LARGEST
    SCATTER_FIXED_POINT


cdef enum:
    TALLY_BYTES = 24
    PACKED_HEADER_BYTES = 256
    MOST_PANELS = 64  # in one launch, which bounds the scratch memory and the grid
    MOST_PACKED_PANELS = 4


ACTIONS = (
    "GatherVector<{T}>", "GatherPanel<{T}>", "Scatter<{T}, Atomic>", "Scatter<{T}, Largest>", "Scatter<{T}, FixedPoint>"
)
cdef Kernel LIGHT = Kernel("products.cu", "light_tiles<{V}>", ACTIONS)
cdef Kernel HEAVY = Kernel("products.cu", "heavy_chunks<{V}>", ACTIONS)
cdef Kernel PACK = Kernel("products.cu", "pack_panels<{T}>")
cdef Kernel RESCALE = Kernel("products.cu", "rescale<{T}>")


cdef Tiling tile(Queue q, const Csr* a, int panels) except *:
    """Size the tiles so that an average one is a single pass, and so that a small matrix still fills the device."""
    cdef Tiling tiling = Tiling(NULL, NULL, NULL, 0, 0, panels, TUNING.product_chunk, 0)
    cdef int64_t threads = TUNING.PRODUCT_THREADS, items = TUNING.PRODUCT_ITEMS, fill = TUNING.product_fill_percent
    cdef int64_t rows = min(threads, threads * items * fill // 100 * a.rows // max(a.nnz, 1))
    rows = min(rows, ceil_div(<int64_t>a.rows * panels, <int>TUNING.product_least_tiles * multiprocessors(q)))
    tiling.rows = max(rows, 1)
    while tiling.lane_bits < 5 and tiling.rows << (tiling.lane_bits + 1) <= threads:
        tiling.lane_bits += 1
    if a.nnz > <int>TUNING.product_split_entries or min(a.nnz, a.cols) > <int>TUNING.product_split_columns:
        tiling.chunks = min(ceil_div(a.nnz, tiling.chunk), <int64_t>TUNING.product_most_chunks)
    return tiling


cdef int sweep(Queue q, Precision p, Action action, const Sweep* job, int panels, size_t sum_bytes) except -1:
    if job.a.rows == 0:
        return 0
    cdef Tiling tiling = tile(q, &job.a, panels)
    cdef size_t cells = <size_t>tiling.chunks * panels
    cdef Block scratch
    if cells:
        scratch = q.scratch(cells * (2 * sum_bytes + 8))
        tiling.pieces = scratch.data
        tiling.arrivals = scratch.data + cells * 2 * sum_bytes
        tiling.heavy_tile = <int*>tiling.arrivals + cells
    cdef Shape shape = Shape(ceil_div(job.a.rows, tiling.rows) * panels, TUNING.PRODUCT_THREADS, 0)
    LIGHT.launch(q, p, action, shape, pack(job[0], tiling))
    if cells:
        shape.blocks = <int64_t>min(tiling.chunks, TUNING.PRODUCT_BLOCKS * multiprocessors(q)) * panels
        HEAVY.launch(q, p, action, shape, pack(job[0], tiling))
    return 0


cdef Sweep columns(Precision p, const Sweep* job, int64_t first, int64_t count) noexcept:
    """The part of a job that gives up to `count` columns of c, from `first` on."""
    cdef Sweep part = job[0]
    part.b, part.c = column_range(job.b, p, first, count), column_range(job.c, p, first, count)
    return part


cdef int gather(Queue q, Precision p, const Sweep* job) except -1:
    cdef bint plain = job.least == INT_MIN and job.most == INT_MAX and not (job.conjugate_a or job.conjugate_b)
    if plain and job.c.cols == 1 and job.b.row_stride == 1:
        return sweep(q, p, GATHER_VECTOR, job, 1, element_size(p))

    cdef int64_t width = TUNING.PRODUCT_PANEL_BYTES // element_size(p), first = 0
    cdef int64_t b_bytes = job.b.rows * job.b.cols * element_size(p)
    cdef bint packs = (
        job.b.col_stride != 1 and 2 * job.b.cols >= width and job.a.nnz >= 2 * job.b.rows
        and b_bytes > TUNING.product_pack_bytes
    )
    cdef int panels = min(ceil_div(job.c.cols, width), <int64_t>(MOST_PACKED_PANELS if packs else MOST_PANELS))
    cdef size_t packed_bytes = PACKED_HEADER_BYTES + panels * job.b.rows * TUNING.PRODUCT_PANEL_BYTES
    cdef Block packed = q.scratch(packed_bytes) if packs else None
    cdef Sweep part
    while first < job.c.cols:
        part = columns(p, job, first, panels * width)
        if packs:
            part.extra = packed.data
            PACK.launch(q, p, 0, streaming(q, job.b.rows), pack(part))
        sweep(q, p, GATHER_PANEL, &part, ceil_div(part.c.cols, width), TUNING.PRODUCT_PANEL_BYTES)
        first += part.c.cols
    return 0


cdef int rescale(Queue q, Precision p, const Sweep* job) except -1:
    return RESCALE.launch(q, p, 0, streaming(q, job.c.rows * job.c.cols), pack(job[0]))


cdef int scatter(Queue q, Precision p, const Sweep* job, bint deterministic) except -1:
    """c += alpha a' b."""
    cdef int64_t width = min(job.c.cols, <int64_t>(MOST_PACKED_PANELS if deterministic else MOST_PANELS)), first = 0
    cdef Block tallies = q.scratch(job.c.rows * width * TALLY_BYTES * (1 + is_complex(p))) if deterministic else None
    cdef Sweep part
    while first < job.c.cols:
        part = columns(p, job, first, width)
        if deterministic:
            part.extra = tallies.data
            q.fill(tallies.data, 0, tallies.size)
            sweep(q, p, SCATTER_LARGEST, &part, part.c.cols, 0)
            sweep(q, p, SCATTER_FIXED_POINT, &part, part.c.cols, 0)
            rescale(q, p, &part)
        else:
            sweep(q, p, SCATTER_ATOMIC, &part, part.c.cols, 0)
        first += part.c.cols
    return 0


cdef void keep_triangle(Sweep* job, bint lower, int distance) noexcept:
    """Count only the entries that are at least `distance` from the diagonal, on one side."""
    if lower:
        job.most = -distance
    else:
        job.least = distance


cdef class CudaProducts(Products):
    cdef int multiply(self, Queue q, Precision p, const Product* product) except -1:
        if product.c.rows == 0 or product.c.cols == 0:
            return 0
        cdef Sweep job = Sweep(
            product.alpha, product.beta, product.a, product.b, product.c, NULL, INT_MIN, INT_MAX,
            product.op == ADJOINT, product.conjugate_b and is_complex(p),
        )
        if product.structure != FULL:
            keep_triangle(&job, product.lower, 0)

        if product.structure == SYMMETRIC or product.structure == HERMITIAN:
            if product.structure == HERMITIAN:
                job.conjugate_a = product.op == TRANSPOSE
            gather(q, p, &job)
            keep_triangle(&job, product.lower, 1)
            job.conjugate_a ^= product.structure == HERMITIAN
        elif product.op == PLAIN:
            return gather(q, p, &job)
        else:
            rescale(q, p, &job)
        return scatter(q, p, &job, product.deterministic)


PRIMITIVES = CudaProducts()
