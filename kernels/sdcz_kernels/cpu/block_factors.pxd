from sdcz_kernels.blocks cimport Blocking
from sdcz_kernels.cpu.patterns cimport Graph
from sdcz_kernels.triangular cimport Boost, Factorization
from sdcz_kernels.views cimport Precision


cdef int factor(Precision p, Graph graph, Blocking block, Factorization kind, void* values, Boost boost) except -2
