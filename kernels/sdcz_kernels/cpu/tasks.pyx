"""The one place where the CPU backend starts threads. Without OpenMP every task runs on the calling thread."""

from cython.parallel cimport prange
from libc.stdint cimport int64_t

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #else
    #define omp_get_max_threads() 1
    #endif
    """
    int omp_get_max_threads() noexcept nogil

import os

# In units of about one multiply-add, or a nanosecond.
cdef enum:
    WORK_WITH_GIL = 4096  # below this, taking the GIL back from another thread costs more than the loop
    WORK_PER_THREAD = 16384  # pays for waking a thread
    PARTS_PER_THREAD = 8  # evens out parts that cost more than their size says

cdef bint _forked = False


def _note_fork():
    global _forked
    _forked = True


# GNU OpenMP's threads do not survive a fork, and a child that used them would wait forever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


cdef int thread_count() noexcept nogil:
    return 1 if _forked else omp_get_max_threads()


cdef int run(Task task, void* output, const void* job, int64_t work, int64_t most_parts) noexcept:
    """Run a task in at most `most_parts` parts, and return nonzero if any part did.

    The number of parts depends on the machine, so a task's results must not depend on it.
    """
    if work < WORK_WITH_GIL:
        return task(output, job, Part(0, 1))
    cdef int threads = min(thread_count(), work // WORK_PER_THREAD, most_parts)
    cdef int parts = min(threads * PARTS_PER_THREAD, work // WORK_PER_THREAD, most_parts)
    cdef int index, failed = 0
    with nogil:
        if threads <= 1:
            failed = task(output, job, Part(0, 1))
        else:
            for index in prange(parts, num_threads=threads, schedule="dynamic"):
                failed |= task(output, job, Part(index, parts))
    return failed
