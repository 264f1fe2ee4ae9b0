import faulthandler
import os
import resource
import sys
import zlib
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from tests.support.calls import TABLE, Call
from tests.support.numbers import PRECISIONS

SECONDS, BYTES = 600, 1 << 29


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(metafunc.config.getoption("rounds") or 1))


def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        if config.getoption("rounds") or not (sampled := item.get_closest_marker("sampled")):
            return False
        return zlib.crc32(item.name.encode()) % sampled.kwargs.get(item.callspec.params["backend"], 1) > 0

    config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
    items[:] = [item for item in items if not is_left_out(item)]


@pytest.fixture(autouse=True)
def deadline():
    """A call that hangs ends the run with a traceback. Nothing gentler can stop compiled code."""
    faulthandler.dump_traceback_later(SECONDS, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@pytest.fixture
def memory_cap(backend):
    """A context in which the process can grow by only BYTES.

    AddressSanitizer has a cap of its own, and the CUDA driver reserves far more addresses than it uses.
    """

    @contextmanager
    def capped():
        before, usage = resource.getrlimit(resource.RLIMIT_AS), Path("/proc/self/statm")
        if usage.exists() and backend.name != "cuda" and "asan" not in os.environ.get("LD_PRELOAD", ""):
            now = int(usage.read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (now + BYTES, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_AS, before)

    return capped


@pytest.fixture(params=TABLE)
def name(request):
    """Each routine of each library. Narrow it with `parametrize("name", ...)`."""
    return request.param


@pytest.fixture
def make(name, seed):
    """`make(backend)` is a valid call. Four rounds give each routine every precision."""
    return partial(Call, name=name, precision=PRECISIONS[(zlib.crc32(name.encode()) + seed) % 4], seed=seed)


@pytest.fixture
def call(backend, make, seed):
    """Later rounds are larger, to reach the paths for long rows and many threads."""
    large = (35, 45) if backend.name == "emulated" else (130, 260)
    return make(backend, size=((5, 9), (17, 34), (3, 5), large)[(seed + seed // 4) % 4])
