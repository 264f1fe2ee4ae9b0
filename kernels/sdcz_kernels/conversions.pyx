"""Changes of format and of order that keep every entry."""


cdef class Conversions:
    """None of these waits. The CPU raises BadData for a wrong pointer or index. A device then stays inside the arrays,
    and its result is unspecified.

    Rows may be unsorted and repeat a column. A result that is a Csr has its arrays written, and has a base of its own.
    """

    cdef int offsets(self, Queue q, const int* counts, int64_t length, int base, int* ptr, int* total) except -1:
        """ptr[i] = base + the sum of counts[:i], for i up to and with `length`. *total = the whole sum, or NO_COUNT.

        `ptr` may be `counts`. Either result may be NULL.
        """
        raise NotImplementedError

    cdef int identity(self, Queue q, int* order, int length) except -1:
        raise NotImplementedError

    cdef int expand_rows(self, Queue q, Csr a, int* row_of) except -1:
        """Write each entry's row, counted from the base. Only the pointers of `a` are read."""
        raise NotImplementedError

    cdef int compress_rows(self, Queue q, const int* row_of, Csr a) except -1:
        """Write the pointers of `a` from the ascending rows of its a.nnz entries."""
        raise NotImplementedError

    cdef int transpose(self, Queue q, Precision p, Csr a, Csr t, int* order) except -1:
        """t = the transpose of `a`, which has at most a.nnz entries. Its rows are sorted, and repeats keep their order.

        With t.values NULL only the pattern is written, and then order[k], unless NULL, is the 0-based position in `a`
        of t's k-th entry. Takes REAL16.
        """
        raise NotImplementedError

    cdef int to_dense(self, Queue q, Precision p, Csr a, Dense d) except -1:
        """d = a, with repeated entries added up. One of d's strides is 1."""
        raise NotImplementedError

    cdef int sort_rows(self, Queue q, Csr a, Payload payload, int* order) except -1:
        """Sort the indices of each row in place, stably. `a` has at most a.nnz entries, and its values are not used.

        order[k], unless NULL, is where the k-th entry was.
        """
        raise NotImplementedError

    cdef int sort_pairs(self, Queue q, int* major, int* minor, int length, int largest, int* payload) except -1:
        """Sort in place, stably, by `major` and then `minor`. Neither is negative, nor `major` above `largest`."""
        raise NotImplementedError

    cdef int unsort(self, Queue q, const int* order, int length, Payload payload, void* spare) except -1:
        """Move each element k to order[k], in place, through `spare`, which has room for all."""
        raise NotImplementedError
