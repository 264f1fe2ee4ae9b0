"""Sums and products of sparse matrices, and the colouring of a matrix's graph."""


cdef class Algebra:
    """None of these waits, and all repeat their bits.

    A count writes the pointers of c, and *total as `Conversions.offsets` does. The second step then writes c's sorted
    indices and its values, with an entry wherever a term has one. For a wrong pointer or index the CPU raises BadData.
    A device stays inside the arrays, and its count is NO_COUNT.
    """

    cdef int count_sum(self, Queue q, SparseSum job, int* total) except -1:
        raise NotImplementedError

    cdef int add(self, Queue q, Precision p, SparseSum job) except -1:
        """The values of a term whose factor is 0 are not read."""
        raise NotImplementedError

    cdef int count_product(self, Queue q, SparseProduct job, int* total) except -1:
        raise NotImplementedError

    cdef int multiply(self, Queue q, Precision p, SparseProduct job) except -1:
        """The values of d are not read if beta is 0."""
        raise NotImplementedError

    cdef int color(self, Queue q, Precision p, Csr a, Csr t, Scalar fraction, int* colors, int* total) except -1:
        """Give each row in turn the least colour that no earlier neighbour has, in `a` or in its transpose `t`.

        After the first `fraction` of the rows, each gets a new colour; `p` is that real number's precision. Colours
        count from the base of `a`.
        """
        raise NotImplementedError

    cdef int group(self, Queue q, const int* colors, int rows, int base, int* members) except -1:
        """List the rows by colour, and in order within a colour."""
        raise NotImplementedError
