"""Keeping some elements of a dense or sparse matrix, in two steps: count those of each row, then copy them."""


cdef class Filters:
    """All take REAL16, and none waits. One stride of a dense matrix is 1.

    The pointers of a result `c` come from the counts, through `Conversions.offsets`. If they do not fit the matrix or
    the capacity, the CPU raises BadData, and a device stays inside the arrays.
    """

    cdef int count_dense(self, Queue q, Precision p, Dense a, Rule rule, int* counts) except -1:
        raise NotImplementedError

    cdef int keep_dense(self, Queue q, Precision p, Dense a, Rule rule, Csr c) except -1:
        raise NotImplementedError

    cdef int count_sparse(self, Queue q, Precision p, Csr a, Rule rule, int* counts) except -1:
        """The indices are not read. For wrong pointers a device gives counts whose total is NO_COUNT."""
        raise NotImplementedError

    cdef int keep_sparse(self, Queue q, Precision p, Csr a, Rule rule, Csr c) except -1:
        raise NotImplementedError

    cdef int select(self, Queue q, Precision p, Dense a, int64_t rank, void* result) except -1:
        """Write the modulus that has `rank` others before it in ascending order, NaN last. Real and column-major."""
        raise NotImplementedError
