"""What the routines that count a result before they write it have in common."""

from libc.limits cimport INT_MAX

from sdcz_kernels.checks cimport checks
from sdcz_kernels.conversions cimport NO_COUNT
from sdcz_kernels.queues cimport HOST, Queue, cuda_devices

from sdcz._core.errors import Refusal


cdef int validate(Call call, Csr a, bint ordered) except -1:
    """Under `check`, refuse a wrong pattern."""
    if call.check:
        checks(call.queue()).csr(call.queue(), a, ordered)
    return 0


cdef int validate_room(Call call, Csr c) except -1:
    """The same for a result, of which only the pointers are written yet."""
    c.ind = NULL
    return validate(call, c, False)


cdef bint awaited(Call call, Output output) except -1:
    """Whether the call must wait for this output anyway."""
    return call.check or call.queue().device == HOST or call.cell_device(output) != call.queue().device


cdef bint deliver(Call call, Output output, const int* total, int64_t most) except -1:
    """Write a total that is in the queue's memory, and return True, unless the host has seen that it is NO_COUNT.

    It looks at a total that is to stay on the device only if that could overflow, given that it is at most `most`.
    """
    cdef Queue q = call.queue()
    cdef int count = 0
    if awaited(call, output) or (most >= INT_MAX and not (<object>cuda_devices()).capturing(q.device, q.stream)):
        q.download(&count, total, sizeof(int))
        if count != NO_COUNT:
            call.put(output, count)
    else:
        call.deliver(output, total)
    return count != NO_COUNT


cdef object too_many(Output output):
    return Refusal(output, "cannot hold the count: the result has more entries than 32-bit pointers can reach")


cdef int position(Call call, str name) except -1:
    return [call.parameter(at).name for at in range(call.count)].index(name)
