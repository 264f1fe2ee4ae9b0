# distutils: language = c++
"""The runtime of a real device: CuPy for the current device, stream and arrays, the driver API for the rest."""

cimport cython
from libc.stdint cimport int64_t, uint64_t, uintptr_t
from libc.string cimport memset

cimport sdcz_kernels.cuda.driver_api as cu
from sdcz_kernels.cuda.driver_api cimport Api, Handle, bound
from sdcz_kernels.cuda.runtime cimport MAIL_WORDS, NO_MAIL, Arguments, Runtime, Shape
from sdcz_kernels.queues cimport HOST

from sdcz_kernels.cuda import cache
from sdcz_kernels.errors import DeviceError, Unavailable

cdef extern from "<atomic>" namespace "std" nogil:
    cdef cppclass atomic[T]:
        T load()

cdef enum:
    PATIENCE = 1 << 22  # looks at a pinned word, for a few milliseconds, before the driver is asked to wait

cdef Api api
cdef Handle NO_CONTEXT = 1


cdef int check(int status, str doing) except -1:
    cdef const char* text = "unknown error"
    if status == 0:
        return 0
    if status == cu.OUT_OF_MEMORY:
        raise MemoryError(f"the device ran out of memory while {doing}")
    api.cuGetErrorString(status, &text)
    raise DeviceError(f"CUDA error {status} while {doing}: {text.decode() if text else 'unknown error'}")


cdef Handle primary_context(int ordinal) except 0:
    cdef Handle context = 0
    check(api.cuDevicePrimaryCtxRetain(&context, ordinal), "opening the device")
    return context


cdef object identity(Handle context):
    """What tells a context from a later one at the same address, or None if it has been destroyed."""
    cdef unsigned long long number = 0
    return None if api.cuCtxGetId(context, &number) else number


@cython.final
cdef class Device:
    cdef int ordinal, multiprocessors, shared_memory
    cdef str arch
    cdef bint overlaps
    cdef Handle context, pool
    cdef object identity

    def __init__(self, ordinal: int, context: int) -> None:
        self.ordinal, self.context, self.identity = ordinal, context, identity(context)
        self.multiprocessors = self.attribute(cu.MULTIPROCESSOR_COUNT)
        self.shared_memory = self.attribute(cu.MAX_SHARED_MEMORY_OPTIN)
        self.arch = f"sm_{self.attribute(cu.CAPABILITY_MAJOR)}{self.attribute(cu.CAPABILITY_MINOR)}"
        cdef int version = 0
        check(api.cuDriverGetVersion(&version), "querying the driver")
        self.overlaps = self.attribute(cu.CAPABILITY_MAJOR) >= 9 and version >= 12030  # graphs have it from 12.3 on
        cdef int mode = cu.CAPTURE_RELAXED
        api.cuThreadExchangeStreamCaptureMode(&mode)  # the first call may come inside a capture
        try:
            self.create_pool()
        finally:
            api.cuThreadExchangeStreamCaptureMode(&mode)

    cdef int attribute(self, int which) except -1:
        cdef int value = 0
        check(api.cuDeviceGetAttribute(&value, which, self.ordinal), "querying the device")
        return value

    cdef int create_pool(self) except -1:
        """CuPy's pool ignores streams and captures, so sdcz has one of its own, which keeps little when idle."""
        cdef int properties[32]  # CUmemPoolProps: pinned, not exported, on this device
        cdef size_t total = 0
        memset(properties, 0, sizeof(properties))
        properties[0], properties[2], properties[3] = 1, 1, self.ordinal
        cdef Handle before = self.enter()
        self.leave(before, api.cuMemPoolCreate(&self.pool, properties), "creating a memory pool")
        check(api.cuDeviceTotalMem_v2(&total, self.ordinal), "querying the device")
        cdef uint64_t kept = total // 16
        return check(api.cuMemPoolSetAttribute(self.pool, cu.POOL_RELEASE_THRESHOLD, &kept), "creating a memory pool")

    cdef inline Handle enter(self) noexcept:
        """Make this device current for the thread. Returns what `leave` must put back, or 0."""
        cdef Handle before = 0
        api.cuCtxGetCurrent(&before)
        if before == self.context:
            return 0
        api.cuCtxSetCurrent(self.context)
        return before if before else NO_CONTEXT

    cdef inline int leave(self, Handle before, int status, str doing) except -1:
        # A thread with no context stands for device 0, and keeping that one spares the next call the switch.
        if before and (before != NO_CONTEXT or self.ordinal):
            api.cuCtxSetCurrent(0 if before == NO_CONTEXT else before)
        return check(status, doing)


@cython.final
cdef class Driver(Runtime):
    cdef object cupy, get_device, get_stream
    cdef list devices

    def __init__(self) -> None:
        global api
        cdef int count = 0
        try:
            api = bound()[0]
            check(api.cuInit(0), "starting the driver")
            check(api.cuDeviceGetCount(&count), "counting devices")
        except DeviceError as error:
            raise Unavailable(str(error)) from None
        if count == 0:
            raise Unavailable("there is no CUDA device")
        try:
            import cupy
        except ImportError as error:
            raise Unavailable(f"CuPy cannot be imported ({error}): install the extra cuda12 or cuda13") from None
        self.cupy, self.get_device, self.get_stream = cupy, cupy.cuda.runtime.getDevice, cupy.cuda.get_current_stream
        self.devices = [None] * count

    cdef inline Device open(self, int ordinal):
        if self.devices[ordinal] is None:
            self.devices[ordinal] = Device(ordinal, primary_context(ordinal))
        return <Device>self.devices[ordinal]

    def peak_bytes(self) -> int:
        """The most memory that sdcz has held on the current device since this was last asked."""
        cdef Handle pool = self.open(self.current_device()).pool
        cdef uint64_t peak = 0, zero = 0
        check(api.cuMemPoolGetAttribute(pool, cu.POOL_USED_HIGH, &peak), "querying the memory pool")
        check(api.cuMemPoolSetAttribute(pool, cu.POOL_USED_HIGH, &zero), "querying the memory pool")
        return peak

    def for_current_context(self) -> Runtime:
        cdef int ordinal = self.current_device()
        cdef Handle context = 0
        api.cuCtxGetCurrent(&context)
        if context == 0 or identity(context) is None:
            context = primary_context(ordinal)
        known = self.devices[ordinal]
        if known is not None and (<Device>known).identity == identity(context):
            return self
        cdef Driver driver = self if known is None else Driver()
        driver.devices[ordinal] = Device(ordinal, context)
        return driver

    cpdef int current_device(self) except -1:
        return self.get_device()

    cpdef uintptr_t current_stream(self, int device) except? 1:
        return self.get_stream(device).ptr

    def new_stream(self, device: int) -> object:
        with self.cupy.cuda.Device(device):
            return self.cupy.cuda.Stream()

    def device_count(self) -> int:
        return len(self.devices)

    cpdef int device_of(self, uintptr_t address) except -2:
        cdef int ordinal = cu.owning_device(&api, address)
        return ordinal if ordinal >= 0 else HOST

    cpdef int multiprocessors(self, int device) except -1:
        return self.open(device).multiprocessors

    cpdef int shared_memory(self, int device) except -1:
        return self.open(device).shared_memory

    cpdef bint capturing(self, int device, uintptr_t stream) except -1:
        cdef Device d = self.open(device)
        cdef int state = 0
        cdef Handle before = d.enter()
        cdef int status = api.cuStreamIsCapturing(stream, &state)
        cdef bint implicit = status == cu.STREAM_CAPTURE_IMPLICIT  # the default stream, while another is captured
        d.leave(before, 0 if implicit else status, "querying the stream")
        return implicit or state != 0

    cpdef uintptr_t allocate(self, int device, uintptr_t stream, size_t size) except 0:
        cdef Device d = self.open(device)
        cdef Handle address = 0, before = d.enter()
        cdef int status = api.cuMemAllocFromPoolAsync(&address, size, d.pool, stream)
        if status == cu.OUT_OF_MEMORY:
            self.cupy.get_default_memory_pool().free_all_blocks()
            status = api.cuMemAllocFromPoolAsync(&address, size, d.pool, stream)
        d.leave(before, status, f"allocating {size} bytes" if status else "")
        return address

    cpdef int release(self, int device, uintptr_t stream, uintptr_t address) except -1:
        cdef Device d = self.open(device)
        cdef Handle before = d.enter()
        return d.leave(before, api.cuMemFreeAsync(address, stream), "freeing memory")

    cpdef int fill(self, int device, uintptr_t stream, uintptr_t target, unsigned char byte, size_t size) except -1:
        cdef Device d = self.open(device)
        cdef Handle before = d.enter()
        return d.leave(before, api.cuMemsetD8Async(target, byte, size, stream), "filling memory")

    cpdef int copy(self, int device, uintptr_t stream, uintptr_t target, uintptr_t source, size_t size) except -1:
        cdef Device d = self.open(device)
        cdef Handle before = d.enter()
        with nogil:
            status = api.cuMemcpyAsync(target, source, size, stream)
        return d.leave(before, status, "copying memory")

    cpdef int synchronize(self, int device, uintptr_t stream) except -1:
        cdef Device d = self.open(device)
        cdef Handle before = d.enter()
        with nogil:
            status = api.cuStreamSynchronize(stream)
        return d.leave(before, status, "waiting for the stream")

    cpdef uintptr_t pinned_words(self, int device) except 0:
        cdef Device d = self.open(device)
        cdef Handle address = 0, before = d.enter()
        cdef int mode = cu.CAPTURE_RELAXED
        api.cuThreadExchangeStreamCaptureMode(&mode)
        cdef int status = api.cuMemHostAlloc(&address, MAIL_WORDS * sizeof(int64_t), cu.HOST_MAPPED)
        api.cuThreadExchangeStreamCaptureMode(&mode)
        d.leave(before, status, "allocating pinned memory")
        return address

    cpdef int await_word(self, int device, uintptr_t stream, uintptr_t word) except -1:
        cdef int looks = 0
        with nogil:
            while looks < PATIENCE and (<atomic[int64_t]*>word).load() == NO_MAIL:
                looks += 1
        return self.synchronize(device, stream) if looks == PATIENCE else 0

    cpdef int synchronize_device(self, int device) except -1:
        cdef Device d = self.open(device)
        cdef Handle before = d.enter()
        with nogil:
            status = api.cuCtxSynchronize()
        return d.leave(before, status, "waiting for the device")

    cpdef int wait_for(self, int device, uintptr_t stream, uintptr_t producer) except -1:
        cdef Device d = self.open(device)
        cdef Handle event = 0, before = d.enter()
        cdef int status = api.cuEventCreate(&event, cu.EVENT_DISABLE_TIMING)
        if status == 0:
            status = api.cuEventRecord(event, producer) or api.cuStreamWaitEvent(stream, event, 0)
            api.cuEventDestroy_v2(event)
        return d.leave(before, status, "waiting for an array's stream")

    cpdef object array(self, int device, uintptr_t address, object dtype, int64_t length, object owner):
        cuda = self.cupy.cuda
        memory = cuda.UnownedMemory(address, length * self.cupy.dtype(dtype).itemsize, owner, device)
        return self.cupy.ndarray((length,), dtype, cuda.MemoryPointer(memory, 0))

    cpdef uintptr_t load(self, int device, str source, str expression) except 0:
        cdef Device d = self.open(device)
        try:
            return self.load_binary(d, cache.binary(source, expression, d.arch))
        except DeviceError:  # a cache that was filled elsewhere may be too new for this driver
            return self.load_binary(d, cache.binary(source, expression, d.arch, fresh=True))

    cdef uintptr_t load_binary(self, Device d, object binary) except 0:
        cdef bytes image = binary.image, name = binary.symbol.encode()
        cdef Handle module = 0, function = 0, before = d.enter()
        cdef int fixed = 0, mode = cu.CAPTURE_RELAXED
        api.cuThreadExchangeStreamCaptureMode(&mode)
        cdef int status = api.cuModuleLoadData(&module, image) or api.cuModuleGetFunction(&function, module, name)
        status = status or api.cuFuncGetAttribute(&fixed, cu.FUNCTION_STATIC_SHARED, function)
        status = status or api.cuFuncSetAttribute(function, cu.FUNCTION_MAX_DYNAMIC_SHARED, d.shared_memory - fixed)
        api.cuThreadExchangeStreamCaptureMode(&mode)
        d.leave(before, status, "loading a kernel")
        return function

    cdef int launch(self, int device, uintptr_t stream, uintptr_t function, Shape shape, Arguments* packed) except -1:
        cdef Device d = self.open(device)
        cdef uintptr_t[5] extra = [
            cu.LAUNCH_BUFFER, <uintptr_t>packed.data, cu.LAUNCH_BUFFER_SIZE, <uintptr_t>&packed.size, cu.LAUNCH_END
        ]
        cdef cu.LaunchAttribute overlap
        overlap.id, overlap.value[0] = cu.PROGRAMMATIC_STREAM_SERIALIZATION, 1
        cdef cu.LaunchConfig config = cu.LaunchConfig(
            shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared, stream, &overlap, packed.overlaps and d.overlaps
        )
        cdef Handle before = d.enter()
        with nogil:  # a full launch queue blocks
            status = api.cuLaunchKernelEx(&config, function, NULL, extra)
        return d.leave(before, status, "launching a kernel")
