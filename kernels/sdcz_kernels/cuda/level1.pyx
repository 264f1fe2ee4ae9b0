# distutils: language = c++
"""Launchers of src/level1.cu."""

from libc.stdint cimport int64_t

from sdcz_kernels.cuda.runtime cimport Kernel, Shape, ceil_div, cover, multiprocessors, pack
from sdcz_kernels.level1 cimport Level1
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.views cimport Array, Dense, Precision, Scalar, SparseVector, element_size

cdef Kernel AXPY = Kernel("level1.cu", "axpy<{T}>")
cdef Kernel DOT = Kernel("level1.cu", "dot<{T}>")
cdef Kernel GATHER = Kernel("level1.cu", "gather<{T}>")
cdef Kernel SCATTER = Kernel("level1.cu", "scatter<{T}>")
cdef Kernel ROTATE = Kernel("level1.cu", "rotate<{T}>", real=True)
cdef Kernel GEMV = Kernel("level1.cu", "gemv<{T}>")


cdef class CudaLevel1(Level1):
    cdef int axpy(self, Queue q, Precision p, Scalar alpha, SparseVector x, Array y) except -1:
        return AXPY.launch(q, p, 0, cover(x.nnz), pack(alpha, x, y.data))

    cdef int dot(self, Queue q, Precision p, SparseVector x, bint conjugate, Array y, void* result) except -1:
        cdef int blocks = min(ceil_div(x.nnz, 2048), 8 * multiprocessors(q))
        cdef Block sums
        if blocks > 1:
            sums = q.scratch(blocks * element_size(p))
            DOT.launch(q, p, 0, Shape(blocks, 256, 0), pack(x, conjugate, y.data, sums.data))
            x.values, x.nnz, y.data = sums.data, blocks, NULL
        return DOT.launch(q, p, 0, Shape(1, 256, 0), pack(x, conjugate, y.data, result))

    cdef int gather(self, Queue q, Precision p, Array y, SparseVector x, bint clear) except -1:
        return GATHER.launch(q, p, 0, cover(x.nnz), pack(y.data, x, clear))

    cdef int scatter(self, Queue q, Precision p, SparseVector x, Array y) except -1:
        return SCATTER.launch(q, p, 0, cover(x.nnz), pack(x, y.data))

    cdef int rotate(self, Queue q, Precision p, SparseVector x, Array y, Scalar c, Scalar s) except -1:
        return ROTATE.launch(q, p, 0, cover(x.nnz), pack(x, y.data, c, s))

    cdef int gemv(
        self, Queue q, Precision p, Scalar alpha, Dense a, bint conjugate, SparseVector x, Scalar beta, void* y
    ) except -1:
        cdef int outputs = 32 if a.row_stride == 1 and a.rows >= <int64_t>64 * multiprocessors(q) else 8
        cdef Shape shape = Shape(ceil_div(a.rows, outputs), 256, 0)
        return GEMV.launch(q, p, 0, shape, pack(alpha, a, conjugate, x, beta, y, outputs))


PRIMITIVES = CudaLevel1()
