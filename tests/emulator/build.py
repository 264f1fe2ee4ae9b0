"""Builds CUDA sources into shared libraries with the host compiler, cached by content."""

import ctypes
import fcntl
import hashlib
import os
import re
import shlex
import subprocess
from functools import cache
from pathlib import Path

from sdcz_kernels.errors import DeviceError

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("SDCZ_EMULATOR_CACHE", HERE.parents[1] / "build" / "emulator"))
ASAN = bool(os.environ.get("SDCZ_ASAN"))
COMPILER = shlex.split(os.environ.get("CXX", "c++"))
PTX = (HERE / "ptx.cuh").read_text()

# AddressSanitizer knows nothing of the fibers' stacks, so it leaves them to -fsanitize=bounds.
_FLAGS = ["-std=c++17", "-fPIC", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE", "-w"]
_FLAGS += ["-g", "-fsanitize=address", "--param=asan-stack=0"] if ASAN else []
_KERNEL_FLAGS = ["-O1", "-fno-exceptions", "-fsanitize=alignment,bounds", "-fno-sanitize-recover=all"]
_SHARED = re.compile(r"\b__shared__\b((?:[^;{]|\{[^{}]*\})*);")
_BOUNDS = re.compile(r"\b__launch_bounds__(\((?:[^()]|\([^()]*\))*\))[^{;]*\{")
_BRACKETED = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|\{[^{}]*\}")


class Entry(ctypes.Structure):
    _fields_ = (
        ("kernel", ctypes.c_void_p),
        ("call", ctypes.c_void_p),
        ("count", ctypes.c_int),
        ("sizes", ctypes.c_int * 32),
        ("offsets", ctypes.c_int * 32),
    )


def _run(*command):
    variables = os.environ | ({"LD_PRELOAD": ""} if ASAN else {})  # which would slow the compiler down
    done = subprocess.run([*COMPILER, *map(str, command)], env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        raise DeviceError(f"the host compiler failed:\n{done.stderr[:6000]}")


def shared_library(text, flags, *libraries):
    headers = [path.read_text() for path in sorted(HERE.glob("*.h"))]
    key = repr((text, headers, COMPILER, _FLAGS, flags, libraries))
    library = CACHE / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.so"
    source, compiled, linked = (library.with_suffix(suffix) for suffix in (".cpp", ".o", ".new"))
    CACHE.mkdir(parents=True, exist_ok=True)
    with library.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            source.write_text(text)
            _run(*_FLAGS, *flags, f"-I{HERE}", "-c", source, "-o", compiled)
            _run("-shared", compiled, *libraries, "-o", linked)  # apart, so that no sanitizer runtime is linked
            compiled.unlink()
            linked.replace(library)
    return library


@cache
def _scheduler():
    return shared_library((HERE / "scheduler.cpp").read_text(), ["-O2"])


@cache
def launcher():
    """The scheduler's `launch` function."""
    launch = ctypes.CDLL(_scheduler()).launch
    launch.argtypes = (ctypes.POINTER(Entry), *[ctypes.c_uint] * 3, ctypes.c_void_p, ctypes.c_uint)
    launch.restype = ctypes.c_char_p
    return launch


def _declare_shared(match):
    """Make a __shared__ declaration static, and tell the scheduler where its variables are."""
    bare, changes = match[1], 1
    while changes:
        bare, changes = _BRACKETED.subn("", bare)
    names = re.findall(r"(\w+)\s*(?:,|$)", re.sub(r"<.*>", " ", bare, flags=re.DOTALL))
    calls = "".join(f" emulator::share(&{name}, sizeof {name});" for name in names)
    return f"static {match[1]};{calls}"


@cache
def entries(text, expressions):
    """Compile the kernels that `expressions` name in the CUDA source `text`."""
    text = _SHARED.sub(_declare_shared, re.sub(r"//.*", "", text))
    text = _BOUNDS.sub(r"\g<0> emulator::bound_threads\1;", text)
    table = ",\n".join(f"emulator::describe({expression})" for expression in expressions)
    # The anonymous namespace keeps the instances of different libraries apart.
    unit = f'#include "device.h"\nnamespace {{\n{text}\n}}\nemulator::Entry entries[] = {{\n{table}\n}};\n'
    library = ctypes.CDLL(shared_library(unit, _KERNEL_FLAGS, _scheduler()))
    return dict(zip(expressions, (Entry * len(expressions)).in_dll(library, "entries"), strict=True))
