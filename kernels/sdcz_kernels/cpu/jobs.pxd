# distutils: language = c++
# Runs the kernels of src/, which are C++ templates so that each exists for two widths of vector.

from libc.stdint cimport int64_t
from libc.string cimport memset

from sdcz_kernels.batches cimport Batch, Matrices
from sdcz_kernels.cpu.tasks cimport Part, Span, run, share
from sdcz_kernels.views cimport Precision, Scalar


# As in src/jobs.h, field by field.
cdef struct Job:
    int precision
    Matrices a
    Matrices x
    Matrices y
    Batch pivots
    int* info
    Scalar alpha
    Scalar beta
    int transposed
    int conjugated
    int64_t size
    int64_t x_drop
    int64_t y_drop
    int64_t count


ctypedef int (*Kernel)(const void* job, int64_t first, int64_t last) noexcept nogil


cdef inline Job new_job(Precision p, int64_t count) noexcept:
    cdef Job job
    memset(&job, 0, sizeof(Job))
    job.precision, job.count = p, count
    return job


cdef inline int _run_part(void* kernel, const void* job, Part part) noexcept nogil:
    cdef Span items = share(part, (<const Job*>job).count)
    return (<Kernel>kernel)(job, items.start, items.stop)


cdef inline int run_job(Kernel kernel, const Job* job, double work_per_item) except -1:
    if run(_run_part, <void*>kernel, job, <int64_t>min(work_per_item * job.count, 1e18), job.count):
        raise MemoryError("cannot allocate a workspace")
    return 0
