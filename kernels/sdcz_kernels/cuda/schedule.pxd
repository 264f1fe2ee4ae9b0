from sdcz_kernels.cuda.dataflow cimport Triangle
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.triangular cimport Schedule


cdef Schedule analyse(Queue q, Triangle triangle, int nnz, Block owner)
