"""c = alpha a b + beta d, a row at a time, through arrays as wide as c that each thread has (Gustavson's method)."""

from libc.stdint cimport int64_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp

from sdcz_kernels.cpu.checks cimport check_csr, check_pointers
from sdcz_kernels.cpu.ordering cimport sort_records
from sdcz_kernels.cpu.tasks cimport Part, Span, Task, run, share, share_rows, thread_count, typed
from sdcz_kernels.cpu.values cimport complex64, complex128, conjugate_if, load, value_t
from sdcz_kernels.views cimport Csr

from sdcz_kernels.errors import BadData

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(uint64_t word) noexcept nogil

cdef enum:
    MISMATCH = 1
    NO_MEMORY = 2


# One thread's arrays. They come from calloc, so the pages that no column touches cost nothing.
cdef struct Workspace:
    void* sums  # by column, and 0 between rows
    uint64_t* bits  # a bit for each column, then one for each word of those; 0 between rows
    uint64_t* words
    uint64_t* records
    int* marks  # by column: the last row that had it, counted from 1
    int* found  # the row's columns, as they were met


cdef Workspace _allocate(int64_t cols, size_t size) noexcept nogil:
    cdef int64_t words = cols // 64 + 1, sums = ((cols + 1) * size + 7) // 8, records = cols + cols // 2 + 1
    cdef uint64_t* start = <uint64_t*>calloc(sums + words + words // 64 + 1 + records + cols + 2, 8)
    cdef Workspace w
    w.sums, w.bits = start, start + sums
    w.words = w.bits + words
    w.records = w.words + words // 64 + 1
    w.marks = <int*>(w.records + records)
    w.found = w.marks + cols + 1
    return w


cdef inline Span _entries(const Csr* m, int64_t row) noexcept nogil:
    if m.rows == 0:
        return Span(0, 0)
    return Span(m.ptr[row] - m.base, m.ptr[row + 1] - m.base)


cdef inline Span _own_rows(const SparseProduct* job, Part part) noexcept nogil:
    if job.a.rows == 0:
        return share(part, job.c.rows)
    return share_rows(part, job.a.ptr, job.c.rows)


cdef inline int64_t _mark(const int* ind, int64_t start, int64_t stop, int* marks, int mark) noexcept nogil:
    cdef int64_t k, column, fresh = 0
    for k in range(start, stop):
        column = ind[k]
        fresh += marks[column] != mark
        marks[column] = mark
    return fresh


cdef int _count(int* counts, const SparseProduct* job, Part part) noexcept nogil:
    cdef int* marks = <int*>calloc(<size_t>job.c.cols + 1, sizeof(int))
    if marks == NULL:
        return NO_MEMORY
    cdef Span rows = _own_rows(job, part), of_a, of_d
    cdef const int* b_ptr = job.b.ptr - job.a.base
    cdef const int* b_ind = job.b.ind - job.b.base
    cdef const int* a_ind = job.a.ind
    cdef int* b_marks = marks - job.b.base
    cdef int64_t row, k, found, copied = -1, copied_count = 0
    for row in range(rows.start, rows.stop):
        of_a, of_d = _entries(&job.a, row), _entries(&job.d, row)
        if of_a.stop - of_a.start == 1 and of_d.start == of_d.stop and a_ind[of_a.start] == copied:
            counts[row] = copied_count  # the same row of b again, as in an outer product
            continue
        found = _mark(job.d.ind, of_d.start, of_d.stop, marks - job.d.base, row + 1)
        for k in range(of_a.start, of_a.stop):
            found += _mark(b_ind, b_ptr[a_ind[k]], b_ptr[a_ind[k] + 1], b_marks, row + 1)
        counts[row] = found
        if of_a.stop - of_a.start == 1 and of_d.start == of_d.stop:
            copied, copied_count = a_ind[of_a.start], found
    free(marks)
    return 0


cdef inline bint _follow(const Workspace* w, int* ind, int64_t count, int shift, int base, int mark) noexcept nogil:
    """Try the columns of the row before, all moved by `shift`, which saves regular matrices most of their sorting."""
    cdef int64_t k
    cdef const int* marks = w.marks - base
    for k in range(count):
        ind[k] = ind[k - count] + shift
        if marks[ind[k]] != mark:
            return False
    return True


cdef inline void _sort(const Workspace* w, int* ind, int64_t count, int base) noexcept nogil:
    """Through two levels of bits, unless the columns are so far apart that comparing them is quicker."""
    cdef int64_t k, top, at
    cdef int column, least = w.found[0], most = least
    cdef uint64_t words, bits
    for k in range(count):
        least, most = min(least, w.found[k]), max(most, w.found[k])
    if (most - least) >> 12 > 8 * count:
        for k in range(count):
            w.records[k] = w.found[k]
        sort_records(w.records, count, w.records + count)
        for k in range(count):
            ind[k] = w.records[k] + base
        return
    for k in range(count):
        column = w.found[k]
        w.bits[column >> 6] |= <uint64_t>1 << (column & 63)
        w.words[column >> 12] |= <uint64_t>1 << (column >> 6 & 63)
    for top in range(least >> 12, (most >> 12) + 1):
        words, w.words[top] = w.words[top], 0
        while words:
            at, words = 64 * top + lowest_bit(words), words & (words - 1)
            bits, w.bits[at] = w.bits[at], 0
            while bits:
                ind[0], bits = 64 * at + lowest_bit(bits) + base, bits & (bits - 1)
                ind += 1


cdef inline int64_t _gather(
    value_t weight, const Csr* m, Span span, bint conjugate, const Workspace* w, int64_t count, int mark
) noexcept nogil:
    """Add a weighted row of `m` to the sums, with no branch on the data. Returns the new number of columns."""
    cdef const value_t* values = <const value_t*>m.values
    cdef const int* ind = m.ind
    cdef value_t* sums = <value_t*>w.sums
    cdef int* marks = w.marks
    cdef int* found = w.found
    cdef int64_t k, column, base = m.base
    for k in range(span.start, span.stop):
        column = ind[k] - base
        sums[column] = sums[column] + weight * conjugate_if(conjugate, values[k])
        found[count] = column
        count += marks[column] != mark
        marks[column] = mark
    return count


cdef int _multiply(value_t* values, const SparseProduct* shared, Part part) noexcept nogil:
    cdef SparseProduct job = shared[0]  # a copy that no store can alias
    cdef Workspace w = _allocate(job.c.cols, sizeof(value_t))
    if w.sums == NULL:
        return NO_MEMORY
    cdef Span rows = _own_rows(&job, part), of_a, of_d, of_c
    cdef value_t* sums = <value_t*>w.sums - job.c.base
    cdef int* ind
    cdef int64_t row, k, at, count, shift, count_before = -1, first_before = 0
    cdef int status = 0, base = job.c.base
    cdef value_t alpha, beta, weight
    load(job.alpha, &alpha)
    load(job.beta, &beta)
    for row in range(rows.start, rows.stop):
        of_a, of_d, of_c = _entries(&job.a, row), _entries(&job.d, row), _entries(&job.c, row)
        count = _gather(beta, &job.d, of_d, False, &w, 0, row + 1)
        if beta == 0:
            for k in range(count):
                sums[w.found[k] + base] = 0
        for k in range(of_a.start, of_a.stop):
            weight = alpha * conjugate_if(job.conjugate_a, (<const value_t*>job.a.values)[k])
            at = job.a.ind[k] - job.a.base
            count = _gather(
                weight, &job.b, Span(job.b.ptr[at] - job.b.base, job.b.ptr[at + 1] - job.b.base), job.conjugate_b, &w,
                count, row + 1,
            )
        if count != of_c.stop - of_c.start:
            status = MISMATCH
            break
        if count == 0:
            continue
        ind, shift = <int*>job.c.ind + of_c.start, w.found[0] - first_before
        if not (
            count == count_before and ind[-count] + shift >= base and ind[-1] + shift - base < job.c.cols
            and _follow(&w, ind, count, shift, base, row + 1)
        ):
            _sort(&w, ind, count, base)
        count_before, first_before = count, w.found[0]
        for k in range(count):
            values[of_c.start + k], sums[ind[k]] = sums[ind[k]], 0
    free(w.sums)
    return status


cdef int _run(Task task, void* output, SparseProduct job) except -1:
    cdef int64_t in_a = check_csr(job.a, False), in_d = check_csr(job.d, False)
    cdef int64_t in_b = in_a if memcmp(&job.a, &job.b, sizeof(Csr)) == 0 else check_csr(job.b, False)
    cdef int64_t products = in_a * (in_b // max(job.b.rows, 1) + 1) + in_d
    if job.c.rows == 0:
        return 0
    # Each part clears a workspace, so there are more parts than threads only where that costs little.
    cdef int64_t parts = min(max(<int64_t>thread_count(), products // (32 * <int64_t>job.c.cols + 1)), job.c.rows)
    cdef int status = run(task, output, &job, 2 * products + job.c.rows, parts)
    if status & NO_MEMORY:
        raise MemoryError(f"cannot allocate a workspace for {job.c.cols} columns")
    if status:
        raise BadData(<uintptr_t>job.c.ptr, "does not match the patterns of the terms; count them again")
    return 0


cdef int count(SparseProduct job) except -1:
    """Leaves each row's length in c.ptr."""
    return _run(<Task>_count, <int*>job.c.ptr, job)


cdef int multiply(Precision p, SparseProduct job) except -1:
    check_pointers(job.c)
    cdef Task task = typed(
        p, <void*>_multiply[float], <void*>_multiply[double], <void*>_multiply[complex64], <void*>_multiply[complex128]
    )
    return _run(task, job.c.values, job)
