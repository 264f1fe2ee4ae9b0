# distutils: language = c++
"""The one way from the launchers to a device: a runtime, its queues, and kernels that are loaded on first use."""

cimport cython
from libc.stdlib cimport malloc

from sdcz_kernels.queues cimport HOST, Block

from sdcz_kernels.errors import DeviceError

VALUE_TYPES = ("float", "double", "Complex<float>", "Complex<double>")  # in the order of Precision
KERNELS = []


cdef class Runtime(Devices):
    """What a device must do. `driver.Driver` is the real one; a Python subclass may override every cpdef method."""

    def __cinit__(self) -> None:
        self.retired, self.mailboxes = {}, {}

    cdef Queue queue(self, int device, uintptr_t stream):
        cdef DeviceQueue q = <DeviceQueue>self.last
        if q is None or q.device != device or q.stream != stream:
            q = DeviceQueue.__new__(DeviceQueue)
            q.runtime, q.device, q.stream = self, device, stream
            self.last = q
        return q

    def new_stream(self, device: int) -> object:
        """A blocking stream, which lasts as long as the result. Its handle is `.ptr`."""
        raise NotImplementedError

    def device_count(self) -> int:
        raise NotImplementedError

    def for_current_context(self) -> Runtime:
        """This runtime or, if the caller has reset the device or made a context of its own, a new one for that."""
        return self

    cpdef int multiprocessors(self, int device) except -1:
        raise NotImplementedError

    cpdef int shared_memory(self, int device) except -1:
        """The most bytes that one block can have. Every supported device has at least sm_75's."""
        return 64 * 1024

    cpdef bint capturing(self, int device, uintptr_t stream) except -1:
        raise NotImplementedError

    cpdef uintptr_t allocate(self, int device, uintptr_t stream, size_t size) except 0:
        """Allocate in stream order, aligned to 256 bytes, or raise MemoryError."""
        raise NotImplementedError

    cpdef int release(self, int device, uintptr_t stream, uintptr_t address) except -1:
        raise NotImplementedError

    cpdef int fill(self, int device, uintptr_t stream, uintptr_t target, unsigned char byte, size_t size) except -1:
        raise NotImplementedError

    cpdef int copy(self, int device, uintptr_t stream, uintptr_t target, uintptr_t source, size_t size) except -1:
        """Copy in stream order. Either side may be host memory."""
        raise NotImplementedError

    cpdef int synchronize(self, int device, uintptr_t stream) except -1:
        raise NotImplementedError

    cpdef uintptr_t pinned_words(self, int device) except 0:
        """MAIL_WORDS of int64 on the host that the device can write. They are never freed."""
        return <uintptr_t>malloc(MAIL_WORDS * sizeof(int64_t))

    cpdef int await_word(self, int device, uintptr_t stream, uintptr_t word) except -1:
        """Wait until work on the stream has replaced the NO_MAIL in a pinned word."""
        return self.synchronize(device, stream)

    cpdef int synchronize_device(self, int device) except -1:
        raise NotImplementedError

    cpdef int wait_for(self, int device, uintptr_t stream, uintptr_t producer) except -1:
        raise NotImplementedError

    cpdef object array(self, int device, uintptr_t address, object dtype, int64_t length, object owner):
        raise NotImplementedError

    cpdef uintptr_t load(self, int device, str source, str expression) except 0:
        """Compile the kernel that `expression` names in the file `source` of src/, and return a handle to it."""
        raise NotImplementedError

    cdef int launch(self, int device, uintptr_t stream, uintptr_t function, Shape shape, Arguments* packed) except -1:
        # A subclass written in Python cannot override a cdef method, so it gets the launch as plain objects.
        sizes = [packed.sizes[i] for i in range(packed.count)]
        data = packed.data[:packed.size]
        self.launch_packed(stream, function, shape.blocks, shape.threads, shape.shared, data, sizes)
        return 0


@cython.no_gc
@cython.final
cdef class DeviceBlock(Block):
    cdef DeviceQueue queue
    cdef bint lasting

    def __dealloc__(self) -> None:
        if self.data == NULL:
            return
        cdef DeviceQueue q = self.queue
        if self.lasting:
            # Any stream may still be using it, and waiting here could break a capture that is under way.
            q.runtime.retired.setdefault(q.device, []).append(<uintptr_t>self.data)
            return
        try:
            q.runtime.release(q.device, q.stream, <uintptr_t>self.data)
        except DeviceError:
            pass  # the stream has failed, which its next call reports


@cython.no_gc
@cython.final
cdef class DeviceQueue(Queue):
    cdef Runtime runtime

    cdef Block allocate(self, size_t size):
        self.refuse_capture()
        self.reclaim()
        cdef DeviceBlock block = <DeviceBlock>self.scratch(size)
        block.lasting = True
        return block

    cdef Block scratch(self, size_t size):
        cdef DeviceBlock block = DeviceBlock.__new__(DeviceBlock)
        block.queue, block.size = self, size
        block.data = <char*>self.runtime.allocate(self.device, self.stream, max(size, <size_t>1))
        return block

    cdef int fill(self, void* target, unsigned char byte, size_t size) except -1:
        return self.runtime.fill(self.device, self.stream, <uintptr_t>target, byte, size) if size else 0

    cdef int copy(self, void* target, const void* source, size_t size) except -1:
        return self.runtime.copy(self.device, self.stream, <uintptr_t>target, <uintptr_t>source, size) if size else 0

    cdef int upload(self, void* target, const void* host, size_t size) except -1:
        self.refuse_capture()  # a graph would read `host` again at each replay
        self.copy(target, host, size)
        if self.runtime.device_of(<uintptr_t>host) != HOST:  # pinned memory is read later, not staged now
            self.runtime.synchronize(self.device, self.stream)
        return 0

    cdef int download(self, void* host, const void* source, size_t size) except -1:
        if 0 < size <= MAIL_WORDS * sizeof(int) and (<uintptr_t>source | <uintptr_t>host | size) % sizeof(int) == 0:
            return forward(self, <int*>host, source, size // sizeof(int))
        self.refuse_capture()
        self.copy(host, source, size)
        return self.runtime.synchronize(self.device, self.stream)

    cdef int synchronize(self) except -1:
        self.refuse_capture()
        return self.runtime.synchronize(self.device, self.stream)

    cdef int wait_for(self, uintptr_t producer) except -1:
        # The array interface spells the legacy default stream 1, and the driver takes 0 and 1 alike.
        if (producer or 1) == (self.stream or 1):
            return 0
        # An event cannot cross the boundary of a capture.
        if self.runtime.capturing(self.device, self.stream) or self.runtime.capturing(self.device, producer):
            return 0
        return self.runtime.wait_for(self.device, self.stream, producer)

    cdef int reclaim(self) except -1:
        if not self.runtime.retired.get(self.device) or self.runtime.capturing(self.device, self.stream):
            return 0
        addresses = self.runtime.retired.pop(self.device, ())
        self.runtime.synchronize_device(self.device)
        for address in addresses:
            self.runtime.release(self.device, self.stream, address)
        return 0

    cdef object array(self, void* data, object dtype, int64_t length, object owner):
        return self.runtime.array(self.device, <uintptr_t>data, dtype, length, owner)

    cdef int refuse_capture(self) except -1:
        if self.runtime.capturing(self.device, self.stream):
            raise DeviceError(
                "the stream is being captured, but this call must wait for the device (an analysis, a check or a "
                "result on the host): make it before the capture begins"
            )
        return 0


cdef class Kernel:
    """One kernel template and the instances of it that may be launched.

    In `template`, {V} stands for one of `variants`, which a launch names by position, and {T}, in either, for the
    value type.
    """

    def __init__(self, source: str, template: str, variants: object = ("",), *, real: bool = False) -> None:
        names = [template.replace("{V}", str(variant)) for variant in variants]
        types = ("",) if "{T}" not in names[0] else VALUE_TYPES[:2] if real else VALUE_TYPES
        self.source, self.precisions = source, len(types)
        self.expressions = tuple([name.replace("{T}", value_type) for name in names for value_type in types])
        KERNELS.append(self)

    cdef int launch(self, Queue q, Precision p, int variant, Shape shape, Arguments packed) except -1:
        if shape.blocks == 0:
            return 0
        if shape.blocks > 0x7FFFFFFF:
            raise DeviceError(f"the problem needs {shape.blocks} thread blocks, more than a device can launch")
        cdef Runtime runtime = (<DeviceQueue>q).runtime
        if runtime is not self.runtime:
            self.runtime, self.functions = runtime, {}
        cdef int instance = variant * self.precisions + (<int>p if self.precisions > 1 else 0)
        key = instance + q.device * len(self.expressions)
        cdef dict functions = self.functions  # which another thread may replace during the load
        function = functions.get(key)
        if function is None:
            function = functions[key] = runtime.load(q.device, self.source, self.expressions[instance])
        return runtime.launch(q.device, q.stream, function, shape, &packed)

    cdef int run(self, Queue q, Shape shape, Arguments packed) except -1:
        """Launch a kernel that has one instance."""
        return self.launch(q, <Precision>0, 0, shape, packed)


cdef Kernel FORWARD = Kernel("forward.cu", "forward_words")


cdef int64_t* mailbox(Queue q) except NULL:
    """Where a kernel may write MAIL_WORDS results of -1 or more. `receive` gets the first."""
    cdef DeviceQueue queue = <DeviceQueue>q
    queue.refuse_capture()
    cdef list idle = queue.runtime.mailboxes.setdefault(q.device, [])
    cdef int64_t* box = <int64_t*><uintptr_t>(idle.pop() if idle else queue.runtime.pinned_words(q.device))
    cdef int i
    for i in range(MAIL_WORDS):
        box[i] = NO_MAIL
    return box


cdef int64_t receive(Queue q, int64_t* box) except -2:
    """Wait for the result, and give the box back. Later work on the stream may still be running."""
    cdef Runtime runtime = (<DeviceQueue>q).runtime
    runtime.await_word(q.device, q.stream, <uintptr_t>box)
    cdef int64_t result = box[0]
    runtime.mailboxes[q.device].append(<uintptr_t>box)
    return result


cdef int forward(DeviceQueue q, int* host, const void* source, int count) except -1:
    """A download through a mailbox, which saves about 10 µs."""
    cdef int64_t* box = mailbox(q)
    cdef int i
    FORWARD.run(q, Shape(1, count, 0), overlapping(pack(source, box), True))
    for i in range(1, count):
        q.runtime.await_word(q.device, q.stream, <uintptr_t>(box + i))
        host[i] = <int>box[i]
    host[0] = <int>receive(q, box)
    return 0


cdef bint capturing(Queue q) except -1:
    return (<DeviceQueue>q).runtime.capturing(q.device, q.stream)


cdef int multiprocessors(Queue q) except -1:
    return (<DeviceQueue>q).runtime.multiprocessors(q.device)


cdef int shared_memory(Queue q) except -1:
    return (<DeviceQueue>q).runtime.shared_memory(q.device)


cdef Shape streaming(Queue q, int64_t count) except *:
    """Enough threads to saturate memory, for a kernel that strides over `count` items."""
    return Shape(min(ceil_div(count, 256), <int64_t>8 * multiprocessors(q)), 256, 0)
