"""c = alpha op(a) b + beta c. The bits do not depend on the number of threads."""

from libc.stdint cimport int64_t

cimport sdcz_kernels.cpu.gathers as gathers
cimport sdcz_kernels.cpu.scatters as scatters
from sdcz_kernels.cpu.checks cimport raise_fault
from sdcz_kernels.cpu.indexing cimport stored_entries
from sdcz_kernels.products cimport Product, Products
from sdcz_kernels.queues cimport Queue
from sdcz_kernels.views cimport FULL, PLAIN, Precision


cdef class HostProducts(Products):
    cdef int multiply(self, Queue q, Precision p, const Product* product) except -1:
        cdef int64_t entries = stored_entries(&product.a)
        cdef bint plain = product.op == PLAIN and product.structure == FULL and not product.conjugate_b
        if entries >= 0 and (product.c.rows == 0 or product.c.cols == 0):
            return 0
        if entries < 0 or (gathers.multiply(q, p, product, entries) if plain else
                           scatters.multiply(q, p, product, entries)):
            raise_fault(product.a)
        return 0


PRIMITIVES = HostProducts()
