# distutils: language = c++
"""What both layouts of the refactorization share: their memory, the check of new indices, and the growth."""

from libc.limits cimport INT_MAX

from sdcz_kernels.cuda.runtime cimport (
    Kernel, capturing, ceil_div, cover, mailbox, multiprocessors, pack, receive, streaming
)
from sdcz_kernels.refactor cimport Factored
from sdcz_kernels.symbolic cimport ints

cdef Kernel COMPARE = Kernel("rf/members.cu", "compare")
cdef Kernel SUM_ROWS = Kernel("rf/growth.cu", "sum_rows")


cdef Block upload_arrays(Queue q, object arrays, const int** addresses):
    """Copy int32 arrays into one block."""
    sizes = [ceil_div(array.nbytes, LINE) * LINE for array in arrays]
    cdef Block block = q.allocate(sum(sizes))
    cdef char* target = block.data
    cdef int i
    for i, array in enumerate(arrays):
        q.upload(target, ints(array), array.nbytes)
        addresses[i] = <int*>target
        target += <size_t>sizes[i]
    return block


cdef Shape persistent(Queue q, int64_t tickets, int warps, int blocks) except *:
    """As many thread blocks as can run at once, for kernels that draw their work."""
    if tickets > INT_MAX:
        raise MemoryError("the batch has more than 2^31 - 1 pieces of work")
    return Shape(min(tickets, <int64_t>multiprocessors(q) * blocks), 32 * warps, 0)


cdef int _compare(Queue q, Comparison arrays) except -1:
    cdef const int64_t* lengths = arrays.kept.lengths
    cdef Shape shape = streaming(q, max(lengths[0], lengths[1], lengths[2], lengths[3]))
    return COMPARE.run(q, shape, pack(arrays.given, arrays.kept, arrays.cell))


cdef int64_t _cleared(Queue q, Comparison arrays, int64_t first) except -2:
    if first >= 0:
        q.fill(arrays.cell, 0xFF, sizeof(first))
        q.synchronize()
    return first


cdef int64_t find_difference(Queue q, Comparison arrays) except -2:
    cdef int64_t first = -1
    if not capturing(q):
        _compare(q, arrays)
        q.download(&first, arrays.cell, sizeof(first))
    return _cleared(q, arrays, first)


cdef class DeviceFactors(Factors):
    def __init__(self, Queue q, pattern, int members, int lanes) -> None:
        Factors.__init__(self, pattern, members)
        self.width = ceil_div(members, lanes) * lanes
        self.inputs = q.allocate(sizeof(double) * self.width * self.given)
        self.matrix = Packed(self.inputs.data, self.given, lanes)

    cdef int make_state(self, Queue q) except -1:
        cdef size_t head = LINE + ceil_div(sizeof(int) * self.members, LINE) * LINE
        self.state = q.allocate(head + sizeof(double) * self.width * self.entries)
        self.cells = self.state.data + head
        self.ticket = self.cells - LINE
        self.result = Packed(self.cells, self.entries, self.matrix.lanes)
        return 0

    cdef int take(self, Queue q, Guard guard, Matrices values, const int* order) except -1:
        """Do the work of `reset` if the guard passes."""
        raise NotImplementedError

    cdef int reset(self, Queue q, Matrices values, const int* order) except -1:
        return self.take(q, Guard(NULL, NULL), values, order)

    cdef int64_t reset_if_same(self, Queue q, Comparison arrays, Matrices values, const int* order) except -2:
        """The copy is queued before the wait, and looks at the comparison itself."""
        if capturing(q) or self.given == 0 or self.members == 0:
            return Factors.reset_if_same(self, q, arrays, values, order)
        cdef Guard guard = Guard(arrays.cell, mailbox(q))
        _compare(q, arrays)
        self.take(q, guard, values, order)
        return _cleared(q, arrays, receive(q, guard.mailbox))

    cdef int flagged_pivots(self, Queue q, int* host) except -1:
        return q.download(host, self.state.data, sizeof(int) * self.members)

    cdef int growth(self, Queue q, double* host) except -1:
        if self.structure is None:
            pattern = self.pattern
            arrays = pattern.ptr, pattern.ind, pattern.diagonal, pattern.source
            self.structure = upload_arrays(q, arrays, self.arrays)
        cdef Factored m = Factored(self.arrays[0], self.arrays[1], self.arrays[2], self.arrays[3], self.rows)
        cdef size_t size = sizeof(double) * self.members
        cdef int64_t rows = <int64_t>self.rows * self.members
        cdef Block scratch = q.scratch(size + sizeof(double) * rows)
        cdef int stage
        q.fill(scratch.data, 0, size)
        for stage in range(2 if rows else 0):
            SUM_ROWS.run(q, cover(32 * rows), pack(
                m, self.cell_of, self.members, self.result, self.matrix, stage, scratch.data + size, scratch.data
            ))
        return q.download(host, scratch.data, size)
