from sdcz_kernels.cpu.patterns cimport Graph
from sdcz_kernels.triangular cimport Pattern


cdef Graph graph_of(Pattern pattern) noexcept
