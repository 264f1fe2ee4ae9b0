# distutils: language = c++
"""Launchers of src/banded."""

from libc.stdint cimport int64_t

from sdcz_kernels.banded cimport Banded, Bands, upper_diagonals
from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, multiprocessors, pack
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.views cimport Precision, element_size

from sdcz_kernels.cuda.tuning import TUNING


cdef struct Level:
    void* roots
    int count
    int groups
    int tiles
    int lane_bits
    bint descending


METHODS = ("Unpivoted<{T}>", "Pivoted<{T}, 1>", "Pivoted<{T}, 2>")  # by the reach of the pivot search
cdef Kernel ASCEND = Kernel("banded/tree.cu", "over_rows<{V}, false>", METHODS)
cdef Kernel DESCEND = Kernel("banded/tree.cu", "over_rows<{V}, true>", METHODS)
cdef Kernel OVER_TILES = Kernel("banded/tree.cu", "over_tiles<{V}>", METHODS)
cdef Kernel SWEEP = Kernel("banded/sweep.cu", "sweep<{T}, {V}>", (1, 2))


cdef int solve_level(Queue q, Precision p, const Bands* systems, void* below, int width) except -1:
    """Solve for `width` chunks of rows in each system or, given `below`, for that many of its segments."""
    cdef int method = systems.reach if systems.pivoting else 0, threads = TUNING.BANDED_THREADS // systems.reach
    cdef Level level = Level(NULL, systems.count, 0, ceil_div(width, threads), 0, False)
    while 1 << level.lane_bits < min(width, threads):
        level.lane_bits += 1
    level.groups = ceil_div(systems.count, threads >> level.lane_bits)
    cdef Shape shape = Shape(<int64_t>level.groups * level.tiles, threads, 0)
    cdef size_t segment_values = 2 * method * (4 * method + 1) if method else 6
    cdef Block roots
    if level.tiles > 1:
        roots = q.scratch(shape.blocks * segment_values * element_size(p))
        level.roots = roots.data
        if below:
            OVER_TILES.launch(q, p, method, shape, pack(below, width, level))
        else:
            ASCEND.launch(q, p, method, shape, pack(systems[0], level))
        solve_level(q, p, systems, level.roots, level.tiles)
    level.descending = True
    if below:
        return OVER_TILES.launch(q, p, method, shape, pack(below, width, level))
    return DESCEND.launch(q, p, method, shape, pack(systems[0], level))


cdef bint sweeps(Queue q, const Bands* systems) except -1:
    """Whether a thread to each system is the faster way."""
    if not systems.interleaved:
        return False
    cdef int least = TUNING.banded_sweep_systems if systems.reach == 1 else TUNING.banded_wide_sweep_systems
    cdef int short_rows = TUNING.banded_sweep_rows if systems.reach == 1 else TUNING.banded_wide_sweep_rows
    return systems.count >= least * multiprocessors(q) or systems.rows <= short_rows


cdef int sweep(Queue q, Precision p, const Bands* systems) except -1:
    cdef Block factors = q.scratch(element_size(p) * systems.rows * systems.count * upper_diagonals(systems))
    cdef Shape shape = Shape(ceil_div(systems.count, 64), 64, 0)
    return SWEEP.launch(q, p, systems.reach - 1, shape, pack(systems[0], factors.data))


cdef class CudaBanded(Banded):
    cdef int solve(self, Queue q, Precision p, const Bands* systems) except -1:
        if sweeps(q, systems):
            return sweep(q, p, systems)
        cdef int chunk = TUNING.BANDED_ROWS // (2 if element_size(p) > 8 else 1)
        return solve_level(q, p, systems, NULL, ceil_div(systems.rows, chunk))


PRIMITIVES = CudaBanded()
