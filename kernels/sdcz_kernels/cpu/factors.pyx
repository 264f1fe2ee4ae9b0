"""ILU0 and IC0, row by row, on sorted rows. A bad pivot is noted and the loop goes on."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from sdcz_kernels.cpu.patterns cimport Graph
from sdcz_kernels.cpu.tasks cimport Part, Task, run, typed
from sdcz_kernels.cpu.values cimport complex64, complex128, conjugate_if, load, modulus, real_part, value_t
from sdcz_kernels.queues cimport Block, Queue
from sdcz_kernels.triangular cimport IC0, Boost, Factorization
from sdcz_kernels.views cimport Precision, element_size

# An earlier row this many times longer than the current one is searched, not scanned. Else one dense row, on which
# all the others depend, would make the time quadratic.
cdef enum:
    SEARCH_RATIO = 16


cdef struct Job:
    Graph graph
    Factorization kind
    Boost boost
    int* slots  # by column, the latest entry seen in it: one of the current row if it is not before that row's start
    void* ordered  # room for the values in the graph's order, if the caller's is another
    int* pivot


cdef inline int _lower_bound(const int* ind, int start, int stop, int column) noexcept nogil:
    cdef int middle
    while start < stop:
        middle = start + (stop - start) // 2
        if ind[middle] < column:
            start = middle + 1
        else:
            stop = middle
    return start


cdef inline int _lower_stop(const Graph* graph, int row) noexcept nogil:
    """Where the entries left of the diagonal end."""
    if graph.diagonal[row] >= 0:
        return graph.diagonal[row]
    return _lower_bound(graph.ind, graph.ptr[row], graph.ptr[row + 1], row)


cdef int _ilu0(value_t* a, Graph graph, int* slots, Boost boost) noexcept nogil:
    cdef const int* ind = graph.ind
    cdef int row, k, u, slot, start, stop, above, above_start, above_stop, diagonal, least = -1
    cdef value_t multiplier, replacement = 0, zero = 0
    cdef double tolerance = 0
    if boost.enabled:
        load(boost.tolerance, &tolerance)
        load(boost.value, &replacement)
    for row in range(graph.rows):
        start, stop = graph.ptr[row], graph.ptr[row + 1]
        for k in range(start, stop):
            slots[ind[k]] = k
        for k in range(start, _lower_stop(&graph, row)):
            above = ind[k]
            diagonal = graph.diagonal[above]
            if diagonal < 0:
                a[k] = a[k] / zero
                continue
            a[k] = multiplier = a[k] / a[diagonal]
            above_start, above_stop = diagonal + 1, graph.ptr[above + 1]
            if above_stop - above_start <= <int64_t>SEARCH_RATIO * (stop - k):
                for u in range(above_start, above_stop):
                    slot = slots[ind[u]]
                    if slot >= start:
                        a[slot] = a[slot] - multiplier * a[u]
            else:
                for slot in range(k + 1, stop):
                    u = _lower_bound(ind, above_start, above_stop, ind[slot])
                    if u < above_stop and ind[u] == ind[slot]:
                        a[slot] = a[slot] - multiplier * a[u]
        diagonal = graph.diagonal[row]
        if boost.enabled and diagonal >= 0 and modulus(a[diagonal]) < tolerance:
            a[diagonal] = replacement
        if least < 0 and (diagonal < 0 or a[diagonal] == 0):
            least = row
    return least


cdef int _ic0(value_t* a, Graph graph, int* slots) noexcept nogil:
    cdef const int* ind = graph.ind
    cdef int row, k, u, slot, start, stop, above, above_start, above_stop, diagonal, least = -1
    cdef value_t entry, root
    cdef double pivot
    for row in range(graph.rows):
        start, stop, diagonal = graph.ptr[row], _lower_stop(&graph, row), graph.diagonal[row]
        pivot = real_part(a[diagonal]) if diagonal >= 0 else 0
        for k in range(start, stop):
            above, entry = ind[k], a[k]
            above_start, above_stop = graph.ptr[above], _lower_stop(&graph, above)
            if above_stop - above_start <= <int64_t>SEARCH_RATIO * (k - start):
                for u in range(above_start, above_stop):
                    slot = slots[ind[u]]
                    if slot >= start:
                        entry = entry - a[slot] * conjugate_if(True, a[u])
            else:
                for slot in range(start, k):
                    u = _lower_bound(ind, above_start, above_stop, ind[slot])
                    if u < above_stop and ind[u] == ind[slot]:
                        entry = entry - a[slot] * conjugate_if(True, a[u])
            root = 0
            if graph.diagonal[above] >= 0:
                root = a[above_stop]
            a[k] = entry = entry / root
            pivot -= real_part(entry * conjugate_if(True, entry))
            slots[above] = k
        if diagonal >= 0:
            a[diagonal] = <value_t>sqrt(pivot)
        if least < 0 and not (diagonal >= 0 and pivot > 0):
            least = row
    return least


cdef void _exchange(value_t* values, value_t* ordered, const Job* job, bint back) noexcept nogil:
    """Copy the entries that the factorization uses into the graph's order, or back."""
    cdef Graph graph = job.graph
    cdef int row, k
    for row in range(graph.rows):
        for k in range(graph.ptr[row], graph.ptr[row + 1]):
            if job.kind == IC0 and graph.ind[k] > row:
                break
            if back:
                values[graph.position[k]] = ordered[k]
            else:
                ordered[k] = values[graph.position[k]]


cdef int _factor(value_t* values, const Job* job, Part _) noexcept nogil:
    cdef value_t* a = values
    if job.graph.position != NULL:
        a = <value_t*>job.ordered
        _exchange(values, a, job, False)
    memset(job.slots, 0xFF, job.graph.rows * sizeof(int))
    job.pivot[0] = _ic0(a, job.graph, job.slots) if job.kind == IC0 else _ilu0(a, job.graph, job.slots, job.boost)
    if job.graph.position != NULL:
        _exchange(values, a, job, True)
    return 0


cdef int factor(Queue q, Precision p, Graph graph, Factorization kind, void* values, Boost boost) except -2:
    """Returns the least row with a bad pivot, or -1."""
    cdef int pivot = -1
    cdef int64_t entries = graph.ptr[graph.rows]
    cdef Block slots = q.scratch(graph.rows * sizeof(int))
    cdef Block ordered = q.scratch(0 if graph.position == NULL else entries * element_size(p))
    cdef Job job = Job(graph, kind, boost, <int*>slots.data, ordered.data, &pivot)
    cdef Task task = typed(p, <void*>_factor[float], <void*>_factor[double], <void*>_factor[complex64],
                           <void*>_factor[complex128])
    run(task, values, &job, 4 * (entries + graph.rows), 1)
    return pivot
