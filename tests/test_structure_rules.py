"""Rules that hold for every routine that builds a pattern. Each test intercepts the calls of the same scenarios."""

import inspect
import re
from itertools import count

import numpy as np
import pytest

import sdcz
from sdcz import managedcuda as cs
from tests.support import structures as s
from tests.support.library import ALLOC_FAILED, DEVICE, INVALID_VALUE, SUCCESS, Library, N, T, ok, refused
from tests.support.matrices import csr, random_csr
from tests.support.numbers import D

SIZE = 24
SCENARIOS = {
    "csr2csc": lambda lib, rng, a: s.check_csr2csc(lib, a),
    "coo": lambda lib, rng, a: s.check_coo(lib, a),
    "csrsort": s.check_csrsort,
    "coosort": s.check_coosort,
    "csru2csr": s.check_csru2csr,
    "csr2dense": lambda lib, rng, a: s.check_to_dense(lib, a),
    "dense2csr": lambda lib, rng, a: s.check_from_dense(lib, a.toarray()),
    "compress": lambda lib, rng, a: s.check_compress(lib, a, 0.6),
    "prune_csr": lambda lib, rng, a: s.check_prune(lib, a, percentage=25),
    "prune_dense": lambda lib, rng, a: s.check_prune(lib, a.toarray(), 0.6),
    "csrgeam": lambda lib, rng, a: s.check_csrgeam(lib, a, a.T.tocsr()),
    "csrgemm": lambda lib, rng, a: s.check_csrgemm(lib, a, a, N, T),
    "csrgemm2": lambda lib, rng, a: s.check_csrgemm2(lib, a, a, a),
    "csrcolor": lambda lib, rng, a: s.check_csrcolor(lib, a),
}
PATTERN_WORDS = ("Ptr", "Ind", "cooRowsA", "nnzPerRow")
UNREAD = "csr2csru|prune.*Nnz.* csrColIndA"  # calls, and their arrays, that no index is taken from
COUNTS = ("nnzTotalDevHostPtr", "nnzC", "ncolors")


class Intercepted(Library):
    """`hook(call, arguments, function)` makes each call, which takes changes to the arguments by name."""

    def __init__(self, backend, hook):
        super().__init__(backend, D)
        self.hook = hook

    def call(self, routine, *args):
        function = self.function(routine)
        arguments = inspect.signature(function).bind(self.handle, *args).arguments
        if routine.startswith("Set") or "bufferSize" in routine:
            ok(function(**arguments))
        else:
            self.hook(lambda **changes: function(**arguments | changes), arguments, function)


@pytest.fixture(params=SCENARIOS)
def scenario(request, rng):
    return lambda lib, size=SIZE: SCENARIOS[request.param](lib, rng, random_csr(rng, D, (size, size)))


def arrays_in(arguments):
    return {name: value for name, value in arguments.items() if hasattr(value, "dtype")}


def patterns_in(arguments, function):
    """The index arrays that a call reads, as its docstring says."""
    read = re.findall(r"(?m)^ *(\w+) : (?:const )?int\*, in", function.__doc__)
    return [name for name in read if any(word in name for word in PATTERN_WORDS) and arguments[name] is not None]


def corruptions(host):
    for value in (-1, 2**31 - 1, -(2**31), 100 * SIZE * SIZE):
        wrong = host.copy()
        wrong[len(host) // 3] = value
        yield wrong


@pytest.mark.backends("emulated")
def test_nothing_waits_unless_a_count_goes_to_the_host(backend, scenario):
    def hook(call, arguments, function):
        with backend.emulator.watch() as events:
            ok(call())
        assert {event.stream for event in events} - {None} == {0x70}
        assert "synchronize" not in {event.kind for event in events} or "csru2csr" in function.__name__

    lib = Intercepted(backend, hook)
    lib.set_mode(DEVICE)
    lib.call("SetStream", 0x70)
    scenario(lib)


@pytest.mark.backends("emulated", "cuda")
def test_every_call_but_csru2csr_can_be_captured(backend, scenario):
    def hook(call, arguments, function):
        if "csru2csr" in function.__name__:  # which fills an info object
            return ok(call())
        with backend.capture(stream) as graph:
            ok(call())
        return graph.replay()

    lib, stream = Intercepted(backend, hook), backend.stream()
    lib.set_mode(DEVICE)
    lib.call("SetStream", stream.ptr)
    scenario(lib)


@pytest.mark.backends("emulated")
def test_any_allocation_may_fail_and_the_call_be_repeated(backend, scenario):
    def hook(call, arguments, function):
        for successes in count():
            backend.emulator.allocations_left = successes
            status = call()
            failed, backend.emulator.allocations_left = backend.emulator.allocations_left is None, None
            assert status == (ALLOC_FAILED if failed else SUCCESS), sdcz.last_error()
            if not failed:
                return

    scenario(Intercepted(backend, hook))


def test_check_names_a_corrupt_array_and_writes_nothing(backend, scenario):
    def hook(call, arguments, function):
        before = {name: backend.get(array).tobytes() for name, array in arrays_in(arguments).items()}
        for name in patterns_in(arguments, function):
            for wrong in corruptions(backend.get(arguments[name])):
                refused(call(**{name: backend.put(wrong)}), INVALID_VALUE, name)
        assert before == {name: backend.get(arguments[name]).tobytes() for name in before}
        ok(call())

    with sdcz.options(check=True):
        scenario(Intercepted(backend, hook))


def test_no_corrupt_array_crashes_a_call_or_makes_it_write_outside_its_arrays(backend, rng, scenario):
    """The CPU names the array, and so does a device that is asked for a count on the host."""

    def hook(call, arguments, function):
        reports = backend.name == "cpu" or arguments.keys() & COUNTS
        for name in patterns_in(arguments, function):
            host = backend.get(arguments[name])
            noise = rng.integers(-5, 2 * host.max() + 5, host.size).astype(np.int32)
            for wrong in (*corruptions(host), noise):
                copies = {each: backend.put(backend.get(array)) for each, array in arrays_in(arguments).items()}
                status = call(**copies | {name: backend.put(wrong)})
                if reports and not re.search(UNREAD, f"{function.__name__} {name}"):
                    refused(status, INVALID_VALUE, name)
                assert status in (SUCCESS, INVALID_VALUE)
        ok(call())

    scenario(Intercepted(backend, hook), 400 if backend.name == "cuda" else SIZE)


def test_a_result_that_is_too_short_is_not_overrun(backend, scenario):
    def hook(call, arguments, function):
        for name in re.findall(r"(csr(?:Val|ColInd)\w) : \w+\*, out", function.__doc__):
            room = backend.put(backend.get(arguments[name]))
            status = call(**{name: room[:-3]})
            assert (backend.get(room)[-3:] == 777).all()
            assert status == (INVALID_VALUE if backend.name == "cpu" else SUCCESS)
            with sdcz.options(check=True):
                refused(call(**{name: room[:-3]}), INVALID_VALUE, "index and value arrays")
        ok(call())

    scenario(Intercepted(backend, hook))


@pytest.mark.parametrize("columns", [[0, 2, 1], [0, 1, 1]], ids=["unsorted", "repeated"])
@pytest.mark.parametrize("before", [0, 1, 3836, 3837, 3838, 3839])
def test_a_sum_names_a_row_that_does_not_ascend(double, columns, before):
    a = csr(np.ones(3), columns, [0] * (before + 1) + [3], (before + 1, 3))
    b = csr(np.ones(0), [], [0] * (before + 2), a.shape)
    for left, right, name in (a, b, "csrColIndA"), (b, a, "csrColIndB"):
        c, terms = s.Result(double, before + 1, 3), (*s.term(double, left, 0)[0], *s.term(double, right, 0)[0])
        status = double.status("XcsrgeamNnz", *a.shape, *terms, c.descr, c.ptr, c.total.cell)
        refused(status, INVALID_VALUE, name, f"row {before}")


@pytest.mark.backends("emulated", "cuda")
def test_a_count_that_stays_on_the_device_is_minus_one_for_a_wrong_pattern(double):
    double.set_mode(DEVICE)
    a, c = s.term(double, csr(np.ones(2), [0, 1], [0, 1, 2], (2, 2)), 0)[0], s.Result(double, 2, 2)
    wrong = (*a[:3], double.ints([0, 2]))
    for routine, head in ("XcsrgeamNnz", (2, 2)), ("XcsrgemmNnz", (N, N, 2, 2, 2)):
        for second, want in (a, 2), (wrong, -1):
            double.call(routine, *head, *a, *second, c.descr, c.ptr, c.total.cell)
            assert c.total.value == want


def test_a_product_and_its_transpose_in_managedcuda_style(backend):
    ints, doubles, plain = (
        cs.CudaDeviceVariable[np.int32],
        cs.CudaDeviceVariable[np.float64],
        cs.cusparseOperation.NonTranspose,
    )
    context, descr, total = cs.CudaSparseContext(), cs.CudaSparseMatrixDescriptor(), sdcz.Ref()
    val, ptr, ind, c_ptr = doubles([1, 2, 3]), ints([0, 2, 3]), ints([0, 1, 1]), ints(3)
    context.CsrgemmNnz(plain, plain, 2, 2, 2, descr, ptr, ind, descr, ptr, ind, descr, c_ptr, total)
    c_val, c_ind, rows = doubles(total.value), ints(total.value), ints(total.value)
    context.Csrgemm(plain, plain, 2, 2, 2, descr, val, ptr, ind, descr, val, ptr, ind, descr, c_val, c_ptr, c_ind)
    context.Csr2csc(2, 2, c_val, c_ptr, c_ind, val, ind, ptr, cs.cusparseAction.Numeric, cs.cusparseIndexBase.Zero)
    context.Xcsr2coo(ptr, 2, rows, cs.cusparseIndexBase.Zero)
    assert (list(val), list(ind), list(rows)) == ([1, 8, 9], [0, 0, 1], [0, 1, 1])
