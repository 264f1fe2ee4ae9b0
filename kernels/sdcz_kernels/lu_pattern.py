"""What stays the same from one sparse LU factorization to the next. It is held on the host."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdcz_kernels import symbolic

Ints = NDArray[np.int32]


def as_ints(values: ArrayLike) -> Ints:
    return np.ascontiguousarray(values, np.int32)


def owners(ptr: Ints) -> Ints:
    """The row of each entry."""
    return np.repeat(np.arange(len(ptr) - 1, dtype=np.int32), np.diff(ptr))


def pointers(counts: Ints) -> Ints:
    return as_ints(np.append(0, np.cumsum(counts)))


def ranks(counts: Ints) -> tuple[Ints, Ints]:
    """For rows of these lengths, each entry's row and its rank there."""
    ptr = pointers(counts)
    rows = owners(ptr)
    return rows, as_ints(np.arange(len(rows)) - ptr.take(rows))


def inverse(permutation: Ints) -> Ints:
    result = np.empty_like(permutation)
    result.put(permutation, np.arange(len(permutation), dtype=result.dtype))
    return result


@dataclass(frozen=True, slots=True)
class LuPattern:
    """M = (L - I) + U in CSR format, where (L U)[i, j] = A[p[i], q[j]].

    Rows are sorted and have their diagonal entry. M holds all the fill of A, and may have entries to spare.
    """

    ptr: Ints
    ind: Ints
    diagonal: Ints  # each pivot's position
    source: Ints  # each entry's position in the values of A, or -1
    given: int  # the entries of A
    p: Ints
    q: Ints

    @property
    def rows(self) -> int:
        return len(self.diagonal)

    def multiplications(self) -> int:
        """How many one factorization takes."""
        columns = self.ind[self.ind < owners(self.ptr)]
        return int((self.ptr[1:] - self.diagonal - 1).take(columns).sum(dtype=np.int64))

    def clusters(self, most: int) -> tuple[Ints, Ints]:
        """`symbolic.clusters` of the pivots, where one waits for each earlier one that it shares an entry with."""
        rows = owners(self.ptr)
        apart = rows != self.ind
        starts, order = symbolic.group(np.maximum(rows, self.ind)[apart], self.rows)
        return symbolic.clusters(starts, np.minimum(rows, self.ind)[apart].take(order), most)
