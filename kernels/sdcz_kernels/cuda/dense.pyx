# distutils: language = c++
"""Launchers of the LU and QR kernels in src/dense/."""

from libc.stdint cimport int64_t

from sdcz_kernels.batches cimport Batch, Matrices, evenly_spaced, matrices, members_from, transposes
from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, cover, multiprocessors, pack, shared_memory, streaming
from sdcz_kernels.cuda.sizes cimport power_of_two, whole_warps
from sdcz_kernels.dense cimport DenseSolvers
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.views cimport ADJOINT, COMPLEX128, PLAIN, Dense, Operation, Precision, element_size

from sdcz_kernels.cuda.tuning import TUNING

cdef tuple SMALL_SHAPES = TUNING.lu_small_shapes
cdef tuple SMALL_ORDERS = (4, 8, 16, 32)
cdef Kernel FACTOR_SMALL = Kernel("dense/lu_small.cu", "factor_small<{T}, {V}>", [str(s)[1:-1] for s in SMALL_SHAPES])
cdef Kernel PANEL = Kernel("dense/lu_panel.cu", "{V}<{T}>", ["factor_panel", "factor_tall_panel"])
cdef Kernel UPDATE = Kernel("dense/lu_blocked.cu", "update_trailing<{T}>")
cdef Kernel SOLVE_BLOCKED = Kernel("dense/lu_blocked.cu", "solve_blocked<{T}>")
cdef Kernel SOLVE_SMALL = Kernel("dense/lu_solve.cu", "solve_small<{T}>")
cdef Kernel SOLVE_VECTOR = Kernel("dense/lu_solve.cu", "solve_vector<{T}>")
cdef Kernel SWAP_ROWS = Kernel("dense/swaps.cu", "swap_rows<{T}>")
cdef Kernel FIND_BAD_PIVOT = Kernel("dense/swaps.cu", "find_bad_pivot")
cdef Kernel INVERT_SMALL = Kernel("dense/inverse.cu", "invert_small<{T}, {V}>", SMALL_ORDERS)
cdef Kernel FIND_ZERO = Kernel("dense/inverse.cu", "find_zero_diagonal<{T}>")
cdef Kernel PLACE_INVERSE = Kernel("dense/inverse.cu", "place_inverse<{T}>")
cdef Kernel LEAST_SQUARES = Kernel("dense/least_squares.cu", "least_squares<{T}, {V}>", ["int", "int64"])

cdef struct Layout:
    int64_t ld
    int64_t spacing
    int group
    int team


cdef inline int panel_width(Precision p) noexcept:
    return 16 if p == COMPLEX128 else 32


cdef Shape elimination(Queue q, Precision p, int rows, int64_t blocks) except *:
    cdef int warps = 4
    if blocks >= 4 * multiprocessors(q):
        warps = max(1, min(rows // <int>TUNING.lu_warp_rows, 4))
    return Shape(blocks, 32 * warps, (warps + 1) * 32 * (panel_width(p) * element_size(p) + 16))


cdef int swap_rows(
    Queue q, Precision p, Matrices a, Batch pivots, int steps, int undo, int staggered, int count
) except -1:
    cdef int width = panel_width(p), rows = a.rows - staggered * width
    cdef int chunks = ceil_div(steps, width) - 1 if staggered else ceil_div(a.cols, width)
    cdef Shape shape = Shape(<int64_t>chunks * count, whole_warps(rows) if rows <= TUNING.lu_swap_rows else 32, 0)
    return SWAP_ROWS.launch(q, p, 0, shape, pack(a, pivots, steps, undo, staggered, chunks)) if pivots.first else 0


cdef int solve_blocked(
    Queue q, Precision p, Matrices lu, int swapped, int conjugated, Matrices b, int inverting, int count
) except -1:
    cdef int chunks = ceil_div(b.cols, panel_width(p))
    cdef Shape shape = elimination(q, p, lu.rows, <int64_t>chunks * count)
    return SOLVE_BLOCKED.launch(q, p, 0, shape, pack(lu, swapped, conjugated, b, inverting, chunks))


cdef inline int64_t staggered(int64_t length, int lanes) noexcept:
    """At least `length`, and an odd multiple of `lanes`, so that adjacent sets of lanes use different banks."""
    return (ceil_div(length, lanes) | 1) * lanes


cdef class CudaDenseSolvers(DenseSolvers):
    cdef int factor(self, Queue q, Precision p, Matrices a, Batch pivots, int* info, int count) except -1:
        cdef int lanes, rows, cols, threads, chunks, first = 0, width = panel_width(p), steps = min(a.rows, a.cols)
        for shape in TUNING.lu_small_shapes:
            lanes, rows, cols, threads = shape
            if a.rows <= lanes * rows and a.cols <= cols:
                return FACTOR_SMALL.launch(
                    q, p, SMALL_SHAPES.index(shape), Shape(ceil_div(<int64_t>count * lanes, threads), threads, 0),
                    pack(a, pivots, info, count)
                )
        cdef int most_rows = TUNING.lu_panel_rows
        while first < steps:
            rows, chunks = a.rows - first, (a.cols - first - 1) // width
            threads = whole_warps(min(rows, most_rows))
            PANEL.launch(q, p, rows > most_rows, Shape(count, threads, 0), pack(a, first, pivots, info))
            UPDATE.launch(q, p, 0, elimination(q, p, rows, <int64_t>chunks * count), pack(a, first, pivots, chunks))
            first += min(width, steps - first)
        return swap_rows(q, p, a, pivots, steps, False, True, count)

    cdef int solve(
        self, Queue q, Precision p, Operation op, Matrices lu, Batch pivots, Matrices b, int count
    ) except -1:
        cdef int n = lu.rows, swapped = op != PLAIN, conjugated = op == ADJOINT, lanes = power_of_two(n, 32)
        cdef int64_t total = <int64_t>b.cols * count
        cdef Shape shape = Shape(total, min(whole_warps(n - 32), 512), 0)
        if swapped:
            lu = transposes(lu)
        if n <= 32:
            shape = cover(total * lanes)
            return SOLVE_SMALL.launch(q, p, 0, shape, pack(lu, swapped, conjugated, pivots, b, total, lanes))
        if not swapped:
            swap_rows(q, p, b, pivots, n, False, False, count)
        if b.cols <= TUNING.lu_vector_sides:
            SOLVE_VECTOR.launch(q, p, 0, shape, pack(lu, swapped, conjugated, b))
        else:
            solve_blocked(q, p, lu, swapped, conjugated, b, False, count)
        return swap_rows(q, p, b, pivots, n, True, False, count) if swapped else 0

    cdef int invert(self, Queue q, Precision p, Matrices lu, Batch pivots, int* info, int count) except -1:
        cdef int n = lu.rows, lanes = power_of_two(max(n, 4), 32)
        cdef Shape shape = Shape(ceil_div(<int64_t>count * lanes, 64), 64, 0)
        if n <= 32:
            return INVERT_SMALL.launch(q, p, SMALL_ORDERS.index(lanes), shape, pack(lu, pivots, info, count))
        cdef int64_t size = <int64_t>n * n * element_size(p)
        cdef int chunks = ceil_div(n, panel_width(p)), some = max(1, min(TUNING.lu_inverse_bytes // size, count))
        cdef Block scratch = q.scratch(some * size)
        cdef Matrices solved = matrices(evenly_spaced(scratch.data, size), n, n, n)
        FIND_ZERO.launch(q, p, 0, cover(<int64_t>32 * count), pack(lu, info, count))
        while count:
            solve_blocked(q, p, transposes(lu), True, False, solved, True, some)
            PLACE_INVERSE.launch(q, p, 0, Shape(<int64_t>chunks * some, 32, 0), pack(solved, pivots, info, lu, chunks))
            lu.members, info, count = members_from(lu.members, some), info + some, count - some
            if pivots.first != NULL:
                pivots = members_from(pivots, some)
            some = min(some, count)
        return 0

    cdef int least_squares(
        self, Queue q, Precision p, Matrices a, bint adjoint, Matrices b, bint conjugated, int* info, int count
    ) except -1:
        cdef int64_t columns = <int64_t>a.cols + b.cols
        cdef Layout layout
        layout.group = power_of_two(max(a.rows * columns // <int>TUNING.qr_thread_elements, 2), 512)
        layout.team = power_of_two(ceil_div(a.rows, 4 if p == COMPLEX128 else 8), min(layout.group, 32))
        layout.ld = staggered(a.rows, layout.team)
        layout.spacing = staggered(layout.ld * columns + a.cols, min(layout.group, 32))
        cdef int threads = max(layout.group, <int>TUNING.qr_least_threads), groups = threads // layout.group
        cdef int64_t size = groups * layout.spacing * element_size(p)
        cdef bint spills = size > min(<int64_t>TUNING.qr_shared_bytes, shared_memory(q))
        cdef Shape shape = Shape(ceil_div(count, groups), threads, 0 if spills else size)
        cdef Block scratch
        cdef void* memory = NULL
        if spills:
            shape.blocks = min(shape.blocks, multiprocessors(q))
            scratch = q.scratch(shape.blocks * size)
            memory = scratch.data
        return LEAST_SQUARES.launch(q, p, spills, shape, pack(a, b, adjoint, conjugated, info, count, layout, memory))

    cdef int64_t find_bad_pivot(self, Queue q, Batch pivots, int n, int count) except -2:
        cdef int64_t first = 0, total = <int64_t>n * count
        cdef Block found = q.scratch(sizeof(first))
        q.fill(found.data, 0xFF, sizeof(first))
        FIND_BAD_PIVOT.run(q, streaming(q, total), pack(pivots, n, total, found.data))
        q.download(&first, found.data, sizeof(first))
        return first

    cdef int factor_one(self, Queue q, Precision p, Dense a, int* pivots, int* info) except -1:
        if a.rows >= TUNING.lu_delegate_rows and (vendor := delegate(q)) is not None:
            return (<DenseSolvers>vendor).factor_one(q, p, a, pivots, info)
        return DenseSolvers.factor_one(self, q, p, a, pivots, info)

    cdef int solve_one(self, Queue q, Precision p, Operation op, Dense lu, int* pivots, Dense b) except -1:
        if lu.rows >= TUNING.lu_delegate_rows and pivots != NULL and (vendor := delegate(q)) is not None:
            return (<DenseSolvers>vendor).solve_one(q, p, op, lu, pivots, b)
        return DenseSolvers.solve_one(self, q, p, op, lu, pivots, b)


cdef object delegate(Queue q):
    return q.primitives("cusolver").for_queue(q)


PRIMITIVES = CudaDenseSolvers()
