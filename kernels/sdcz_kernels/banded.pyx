"""Tridiagonal and pentadiagonal systems."""


cdef class Banded:
    """Gaussian elimination, with partial pivoting on request."""

    cdef int solve(self, Queue q, Precision p, const Bands* systems) except -1:
        """Replace each right-hand side by its solution. There is at least one row and one system.

        A zero pivot leaves infinities or NaNs in its own system and harms no other.
        """
        raise NotImplementedError
