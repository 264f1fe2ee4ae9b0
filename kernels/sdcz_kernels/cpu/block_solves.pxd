from sdcz_kernels.blocks cimport Blocking
from sdcz_kernels.cpu.patterns cimport Graph
from sdcz_kernels.triangular cimport Solve
from sdcz_kernels.views cimport Precision


cdef int solve(Precision p, Graph graph, bint lower, Blocking block, const Solve* system) except -2
