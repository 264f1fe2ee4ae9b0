"""Sparse LU refactorization on the host, with a thread to a member or to a right-hand side.

Panels of four rows are eliminated in a dense work array, with a vector lane to a row. Where the factors have so little
fill that the ends of short loops would take most of the time, the operations are listed instead, level by level.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memset

from sdcz_kernels.batches cimport Matrices, member
from sdcz_kernels.cpu.tasks cimport Part, Span, Task, run, share
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.refactor cimport Comparison, Factored, Factors, Indices, Refactor, Threshold
from sdcz_kernels.symbolic cimport ints

from sdcz_kernels.cpu import rf_plans

# The column of a panel, in two vector registers.
cdef extern from *:
    """
    typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));
    typedef struct __attribute__((may_alias)) { Pair top, bottom; } Column;
    static inline Column divided(Column x, double by) { return (Column){x.top / by, x.bottom / by}; }
    static inline void subtract(Column* y, Column x, double a) { y->top -= a * x.top, y->bottom -= a * x.bottom; }
    """
    ctypedef struct Column:
        pass

    Column divided(Column x, double by) noexcept nogil
    void subtract(Column* y, Column x, double a) noexcept nogil

cdef enum:
    PANEL = 4  # rows, as in rf_plans


# The arrays of rf_plans.Panels.
cdef struct Panels:
    const int* ptr
    const int* ind
    const int* nested


# The arrays of rf_plans.Listing.
cdef struct Listing:
    const int* levels
    const int* pivots
    const int* quotients
    const int* products
    int count


cdef struct Job:
    Factored m
    const int* p
    const int* q
    Panels panels
    Listing listing
    int64_t spacing  # of the members in `given`
    double* given  # each member has a 0 at index -1, for the fill
    double* values
    int* flagged
    Threshold threshold
    Matrices sides
    double* growth


ctypedef void (*Work)(const Job* job, int64_t item, double* work) noexcept nogil


cdef struct Loop:
    const Job* job
    Work work
    int64_t items


cdef int _loop(void* _, const Loop* loop, Part part) noexcept nogil:
    cdef Span span = share(part, loop.items)
    cdef double* work = <double*>malloc(sizeof(Column) * (<size_t>loop.job.m.rows + 1))
    cdef int64_t item
    if work == NULL:
        return 1
    for item in range(span.start, span.stop):
        loop.work(loop.job, item, work)
    free(work)
    return 0


cdef inline double* _factors(const Job* job, int64_t j) noexcept nogil:
    return job.values + j * job.m.ptr[job.m.rows]


cdef inline double _quotient(double dividend, double pivot) noexcept nogil:
    return dividend / (pivot if pivot != 0 else 1)


cdef inline void _judge(const Job* job, int64_t j, int row, double* pivot) noexcept nogil:
    if fabs(pivot[0]) <= job.threshold.zero:
        job.flagged[j] = min(<unsigned int>job.flagged[j], <unsigned int>row)
        if job.threshold.boost > 0:
            pivot[0] = job.threshold.boost


cdef inline void _subtract_rows(const Factored* m, const double* values, int k, int count, Column* work) noexcept nogil:
    """Eliminate with the `count` nested rows from k on, in one pass over the work array. `count` is a constant."""
    cdef const double* beyond[4]
    cdef Column factor[4]
    cdef Column total
    cdef const double* row
    cdef int64_t i, t
    for i in range(count):
        row = values + m.diagonal[k + i]
        work[k + i] = factor[i] = divided(work[k + i], row[0] if row[0] != 0 else 1.0)
        for t in range(1, count - i):
            subtract(work + k + i + t, factor[i], row[t])
        beyond[i] = row + count - i
    cdef const int* columns = m.ind + m.diagonal[k] + count
    for t in range(m.ptr[k + 1] - m.diagonal[k] - count):
        total = work[columns[t]]
        for i in range(count):
            subtract(&total, factor[i], beyond[i][t])
        work[columns[t]] = total


cdef void _factor_panels(const Job* job, int64_t j, double* work) noexcept nogil:
    """`work` holds the rows of a panel side by side, and is 0 outside their patterns."""
    cdef Factored m = job.m
    cdef Panels plan = job.panels
    cdef const double* given = job.given + j * job.spacing
    cdef double* values = _factors(job, j)
    cdef double* row
    cdef int64_t panel, first, last, i, e, k, end
    memset(work, 0, sizeof(Column) * m.rows)
    for panel in range((<int64_t>m.rows + PANEL - 1) // PANEL):
        first, last = PANEL * panel, min(PANEL * (panel + 1), m.rows)
        for i in range(first, last):
            for e in range(m.ptr[i], m.ptr[i + 1]):
                work[<int64_t>PANEL * m.ind[e] + i - first] = given[m.source[e]]
        e, end = plan.ptr[panel], plan.ptr[panel + 1]
        while e < end:
            k = plan.ind[e]
            if plan.nested[k] >= 4 and e + 3 < end and plan.ind[e + 3] == k + 3:
                _subtract_rows(&m, values, k, 4, <Column*>work)
                e += 4
            elif plan.nested[k] >= 2 and e + 1 < end and plan.ind[e + 1] == k + 1:
                _subtract_rows(&m, values, k, 2, <Column*>work)
                e += 2
            else:
                _subtract_rows(&m, values, k, 1, <Column*>work)
                e += 1
        for i in range(first, last):
            row = work + (i - first)
            _judge(job, j, i, row + PANEL * i)
            for e in range(m.ptr[i], m.ptr[i + 1]):
                k = <int64_t>PANEL * m.ind[e]
                values[e], row[k] = row[k], 0
            if i + 1 < last:
                _subtract_rows(&m, values, i, 1, <Column*>work)


cdef void _factor_listed(const Job* job, int64_t j, double* _) noexcept nogil:
    cdef Listing listing = job.listing
    cdef const double* given = job.given + j * job.spacing
    cdef double* values = _factors(job, j)
    cdef const int* level
    cdef const int* at
    cdef int64_t i, step
    for i in range(job.m.ptr[job.m.rows]):
        values[i] = given[job.m.source[i]]
    for step in range(listing.count):
        level = listing.levels + 3 * step
        for i in range(level[0], level[3]):
            _judge(job, j, listing.pivots[i], values + job.m.diagonal[listing.pivots[i]])
        for i in range(level[1], level[4]):
            at = listing.quotients + 2 * i
            values[at[0]] = _quotient(values[at[0]], values[at[1]])
        for i in range(level[2], level[5]):
            at = listing.products + 3 * i
            values[at[0]] -= values[at[1]] * values[at[2]]


cdef void _solve(const Job* job, int64_t system, double* work) noexcept nogil:
    cdef Factored m = job.m
    cdef int64_t j = system // job.sides.cols
    cdef const double* values = _factors(job, j)
    cdef double* x = <double*>member(job.sides.members, j) + system % job.sides.cols * job.sides.col_stride
    cdef int i, e
    cdef double rest
    for i in range(m.rows):
        rest = x[job.p[i]]
        for e in range(m.ptr[i], m.diagonal[i]):
            rest -= values[e] * work[m.ind[e]]
        work[i] = rest
    for i in range(m.rows - 1, -1, -1):
        rest = work[i]
        for e in range(m.ptr[i + 1] - 1, m.diagonal[i], -1):
            rest -= values[e] * work[m.ind[e]]
        x[job.q[i]] = work[i] = rest / values[m.diagonal[i]]


cdef void _growth(const Job* job, int64_t j, double* upper_sums) noexcept nogil:
    cdef Factored m = job.m
    cdef const double* values = _factors(job, j)
    cdef double lower, upper, matrix, ratio
    cdef int i, e
    job.growth[j] = 0
    for i in range(m.rows):
        lower = upper = matrix = 0
        for e in range(m.ptr[i], m.ptr[i + 1]):
            matrix += fabs(job.given[j * job.spacing + m.source[e]])
            if e < m.diagonal[i]:
                lower += fabs(values[e]) * upper_sums[m.ind[e]]
            else:
                upper += fabs(values[e])
        upper_sums[i], ratio = upper, (lower + upper) / matrix
        if ratio > job.growth[j] or ratio != ratio:
            job.growth[j] = ratio


cdef class HostFactors(Factors):
    cdef Job job
    cdef Block inputs, flags
    cdef object plan
    cdef int64_t multiplications

    def __init__(self, Queue q, pattern, int members) -> None:
        Factors.__init__(self, pattern, members)
        cdef Job* job = &self.job
        job.m = Factored(ints(pattern.ptr), ints(pattern.ind), ints(pattern.diagonal), ints(pattern.source), self.rows)
        job.p, job.q, job.spacing = ints(pattern.p), ints(pattern.q), <int64_t>self.given + 1
        self.inputs = q.allocate(sizeof(double) * job.spacing * members)
        self.values = q.allocate(sizeof(double) * self.entries * members)
        self.flags = q.allocate(sizeof(int) * members)
        q.fill(self.inputs.data, 0, self.inputs.size)
        job.given, job.values = <double*>self.inputs.data + 1, <double*>self.values.data
        job.flagged = <int*>self.flags.data

    cdef int each(self, const Job* job, Work work, int64_t items, int64_t cost) except -1:
        cdef Loop loop = Loop(job, work, items)
        if run(<Task>_loop, NULL, &loop, items * cost, items):
            raise MemoryError(f"cannot allocate a work array for {self.rows} rows")
        return 0

    cdef int reset(self, Queue q, Matrices values, const int* order) except -1:
        cdef int j, k
        cdef double* target
        cdef const double* source
        for j in range(self.members if self.given else 0):
            target, source = self.job.given + j * self.job.spacing, <double*>member(values.members, j)
            if order == NULL:
                q.copy(target, source, sizeof(double) * self.given)
                continue
            for k in range(self.given):
                target[k] = source[order[k]]
        return 0

    cdef int analyse(self, Queue q) except -1:
        if self.plan is not None:
            return 0
        self.multiplications = self.pattern.multiplications()
        if self.multiplications <= rf_plans.LISTED_MULTIPLICATIONS * self.entries:
            levels, pivots, quotients, products = plan = rf_plans.listing(self.pattern)
            self.job.listing = Listing(ints(levels), ints(pivots), ints(quotients), ints(products), len(levels) - 1)
        else:
            plan = rf_plans.panels(self.pattern)
            self.job.panels = Panels(ints(plan.ptr), ints(plan.ind), ints(plan.nested))
        self.plan = plan  # last, so that an analysis that fails is done again
        return 0

    cdef int refactor(self, Queue q, Threshold threshold) except -1:
        self.job.threshold = threshold
        q.fill(self.flags.data, 0xFF, self.flags.size)
        cdef Work work = _factor_listed if self.job.panels.ptr == NULL else _factor_panels
        return self.each(&self.job, work, self.members, self.multiplications + self.entries)

    cdef int flagged_pivots(self, Queue q, int* host) except -1:
        return q.download(host, self.flags.data, self.flags.size)

    cdef int solve(self, Queue q, Matrices sides) except -1:
        cdef Job job = self.job  # a copy, so that threads may solve with one set of factors
        job.sides = sides
        return self.each(&job, _solve, <int64_t>self.members * sides.cols, self.entries)

    cdef int growth(self, Queue q, double* host) except -1:
        cdef Job job = self.job
        job.growth = host
        return self.each(&job, _growth, self.members, self.entries)


cdef class HostRefactor(Refactor):
    cdef Factors factors(self, Queue q, object pattern, int members):
        return HostFactors(q, pattern, members)

    cdef int64_t first_difference(self, Queue q, Comparison arrays) except -2:
        cdef Indices given = arrays.given, kept = arrays.kept
        cdef int64_t a, i = 0
        for a in range(4):
            if given.arrays[a] != NULL and memcmp(given.arrays[a], kept.arrays[a], sizeof(int) * kept.lengths[a]):
                while i + 1 < kept.lengths[a] and given.arrays[a][i] == kept.arrays[a][i]:
                    i += 1
                return a << 32 | i
        return -1


PRIMITIVES = HostRefactor()
