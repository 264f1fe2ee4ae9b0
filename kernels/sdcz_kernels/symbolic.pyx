# distutils: language = c++
"""The graph algorithms behind a sparse LU factorization. They run on the host, on checked, 0-based int32 patterns."""

cimport numpy as cnp
from libc.limits cimport INT_MAX
from libc.stdint cimport int64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

cnp.import_array()


def group(keys, int count):
    """Sort by keys in 0..count - 1, stably. Returns where each key's group starts, and the order."""
    starts, order = np.zeros(count + 2, np.int32), np.empty(len(keys), np.int32)
    cdef const int* key = ints(keys)
    cdef int* cursor = ints(starts) + 1
    cdef int* position = ints(order)
    cdef int i, length = len(keys)
    with nogil:
        for i in range(length):
            cursor[key[i] + 1] += 1
        for i in range(count):
            cursor[i + 1] += cursor[i]
        for i in range(length):
            position[cursor[key[i]]] = i
            cursor[key[i]] += 1
    return starts[:count + 1], order


cdef class _Elimination:
    """The rows of L + U, found one after the other."""

    cdef vector[int] ind, row, seen
    cdef vector[int] upper, useful  # the part of each row of U that can lead to a column that no later row leads to

    cdef int reach(self, int i, const int* first, const int* last) except -1 nogil:
        cdef size_t taken = 0
        cdef int k
        self.row.clear()
        self.visit(i, &i, &i + 1)
        self.visit(i, first, last)
        while taken < self.row.size():
            k = self.row[taken]
            taken += 1
            if k < i:
                self.visit(i, self.ind.data() + self.upper[k], self.ind.data() + self.useful[k])
                self.prune(k, i)
        sort(self.row.begin(), self.row.end())
        for k in self.row:
            self.ind.push_back(k)
            if k == i:
                self.upper[i] = self.ind.size()
        self.useful[i] = self.ind.size()
        return 0

    cdef int visit(self, int i, const int* first, const int* last) except -1 nogil:
        while first < last:
            if self.seen[first[0]] != i:
                self.seen[first[0]] = i
                self.row.push_back(first[0])
            first += 1
        return 0

    cdef void prune(self, int k, int i) noexcept nogil:
        """With both L[i, k] and U[k, i], row i holds all that row k has beyond column i (Eisenstat and Liu)."""
        cdef int e
        for e in range(self.upper[k], self.useful[k]):
            if self.ind[e] >= i:
                if self.ind[e] == i:
                    self.useful[k] = e + 1
                return


def fill(ptr, ind, int64_t most=INT_MAX):
    """The pattern of L + U for a matrix that is factored without pivoting, with sorted rows and a full diagonal.

    Stops after the row that passes `most` entries, so the result may have fewer rows.
    """
    cdef int n = len(ptr) - 1, i = 0
    cdef const int* starts = ints(ptr)
    cdef const int* columns = ints(ind)
    cdef _Elimination state = _Elimination()
    state.seen.resize(n, -1)
    state.upper.resize(n)
    state.useful.resize(n)
    filled_ptr = np.zeros(n + 1, np.int32)
    cdef int* ends = ints(filled_ptr) + 1
    with nogil:
        while i < n and <int64_t>state.ind.size() <= most:
            state.reach(i, columns + starts[i], columns + starts[i + 1])
            ends[i] = state.ind.size()
            i += 1
    if state.ind.size() > INT_MAX:
        raise MemoryError("the factors have more than 2^31 - 1 entries")
    filled_ind = np.empty(state.ind.size(), np.int32)
    memcpy(ints(filled_ind), state.ind.data(), sizeof(int) * state.ind.size())
    return filled_ptr[:i + 1], filled_ind


cdef inline int _root(int* parent, int node) noexcept nogil:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


def clusters(ptr, earlier, int most):
    """Join the nodes of an acyclic graph in clusters of at most `most`, so that chains of clusters are short.

    Node i waits for the nodes `earlier[ptr[i]:ptr[i + 1]]`. Returns each node's level, and its cluster as that
    cluster's last node. A cluster waits only for clusters of lower levels.
    """
    cdef int n = len(ptr) - 1, i, e, top, joint, other
    levels, parents = np.zeros(n, np.int32), np.arange(n, dtype=np.int32)
    cdef const int* starts = ints(ptr)
    cdef const int* awaited = ints(earlier)
    cdef int* level = ints(levels)
    cdef int* parent = ints(parents)
    cdef vector[int] size = vector[int](n, 1), seen = vector[int](n, -1), highest
    with nogil:
        for i in range(n):
            top, joint = 0, 1
            for e in range(starts[i], starts[i + 1]):
                top = max(top, level[awaited[e]])
            highest.clear()
            for e in range(starts[i], starts[i + 1]):
                other = _root(parent, awaited[e])
                if level[other] == top and seen[other] != i:
                    seen[other] = i
                    joint += size[other]
                    highest.push_back(other)
            level[i] = top + (joint > most)
            if joint <= most:
                size[i] = joint
                for other in highest:
                    parent[other] = i
        for i in range(n):
            parent[i] = _root(parent, i)
    return levels, parents


def pack_bins(sizes, kinds, capacities):
    """Each item's bin, when items go in order and one of another kind than the last opens a new bin.

    A bin has the capacity that goes with its first item.
    """
    bins = np.empty(len(sizes), np.int32)
    cdef const int* size = ints(sizes)
    cdef const int* kind = ints(kinds)
    cdef const int* capacity = ints(capacities)
    cdef int* chosen = ints(bins)
    cdef int i, current = -1, room = 0
    for i in range(len(sizes)):
        if i == 0 or size[i] > room or kind[i] != kind[i - 1]:
            current, room = current + 1, capacity[i]
        chosen[i] = current
        room -= size[i]
    return bins


cdef struct Bundle:
    int rows
    const int* ptr
    const int* ind
    const int* diagonal
    const int* inner


cdef int64_t _list_products(Bundle m, int* position, int* cursor, int* pairs) noexcept nogil:
    """Count the products of each entry in `cursor` or, with `pairs`, write them from there on."""
    cdef int i, left, right, target, k
    cdef int64_t total = 0, at
    for i in range(m.rows):
        for target in range(m.ptr[i], m.ptr[i + 1]):
            position[m.ind[target]] = target
        for left in range(m.ptr[i], m.diagonal[i]):
            k = m.ind[left]
            for right in range(m.diagonal[k] + 1, m.ptr[k + 1]):
                target = position[m.ind[right]]
                # Only a product of zeros, from a pattern with entries to spare, has no target.
                if not m.ptr[i] <= target < m.ptr[i + 1] or (m.inner != NULL and not m.inner[left] & m.inner[right]):
                    continue
                at = cursor[target]
                if pairs != NULL:
                    pairs[2 * at], pairs[2 * at + 1] = left, right
                cursor[target] += 1
                total += 1
    return total


def products(ptr, ind, diagonal, inner=None):
    """For each entry (i, j) of L + U, the positions of the pairs L[i, k] and U[k, j] whose products it loses.

    Returns where each entry's pairs start, and the pairs, by k. Entries that stand for tiles have a bit in `inner`
    for each k that they use.
    """
    cdef Bundle m = Bundle(len(diagonal), ints(ptr), ints(ind), ints(diagonal), NULL)
    if inner is not None:
        m.inner = ints(inner)
    cdef vector[int] position = vector[int](m.rows, -1)
    starts = np.zeros(len(ind) + 2, np.int32)
    cdef int* cursor = ints(starts) + 1
    cdef int64_t total
    with nogil:
        total = _list_products(m, position.data(), cursor + 1, NULL)
    if total > INT_MAX // 2:
        raise MemoryError("the analysis of these factors needs more than 2^30 products")
    np.cumsum(starts, out=starts)
    pairs = np.empty((total, 2), np.int32)
    cdef int* written = ints(pairs)
    with nogil:
        _list_products(m, position.data(), cursor, written)
    return starts[:len(ind) + 1], pairs
