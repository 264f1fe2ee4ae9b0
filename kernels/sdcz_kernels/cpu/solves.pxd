from sdcz_kernels.cpu.stages cimport Plan
from sdcz_kernels.queues cimport Queue
from sdcz_kernels.triangular cimport Solve
from sdcz_kernels.views cimport Precision


cdef struct Entry:
    int column
    int position  # in the caller's values


cdef struct Step:
    int row
    int diagonal  # its position in the caller's values, or -1
    int stop  # where its entries end, and those of the next step start


# The rows of a triangle in an order in which they can be solved, with their entries off the diagonal.
cdef struct Sweep:
    const Step* steps
    const Entry* entries
    int rows
    const Plan* plan


cdef int solve(Queue q, Precision p, Sweep sweep, const Solve* system) except -2
