"""CuPy's own binding of cuSPARSE, and how the removed routines are put back into it."""

import functools
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from sdcz._generated.cusparse_types import cusparseStatus_t

_BINDING = "cupy_backends.cuda.libs.cusparse"

# The functions of cupyx.cusparse that went with a CUDA release. The first kind would misread 64-bit indices.
_TRUSTING = {"csc2dense", "csr2dense", "csrmm", "csrmm2", "csrmv"}
_CAREFUL = {"csc2csr", "csr2csc", "csrgeam", "csrgemm", "csrgemm2", "csrsm2", "dense2csc", "dense2csr"}


class CuSparseError(RuntimeError):
    """Raised for any status but success. After `install()` it is also an instance of CuPy's class of this name."""

    __module__ = "sdcz.cupy_legacy"

    def __init__(self, status: int, message: str | None = None) -> None:
        self.status = cusparseStatus_t(status)
        RuntimeError.__init__(self, message or self.status.name)

    def __reduce__(self) -> tuple[object, ...]:
        return CuSparseError, (int(self.status), str(self))


error_type: Callable[..., CuSparseError] = CuSparseError


def function(name: str) -> Callable[..., int] | None:
    """CuPy's function for an object that CuPy made, which it cannot have done without being imported."""
    return getattr(sys.modules.get(_BINDING), name, None)


def install(functions: Mapping[str, Callable[..., object]]) -> None:
    global error_type
    if error_type is not CuSparseError:
        return
    cupy: Any = import_module("cupy")
    wrappers: Any = import_module("cupyx.cusparse")
    binding = import_module(_BINDING)
    for name, restored in functions.items():
        setattr(binding, name, restored)
    names = {name for name in _TRUSTING | _CAREFUL if hasattr(wrappers, name)}
    for name in names & _TRUSTING:
        setattr(wrappers, name, _for_int32(getattr(wrappers, name)))
    wrappers.check_availability = _also_available(wrappers.check_availability, names)
    cupy.cusparse = sys.modules["cupy.cusparse"] = wrappers
    sys.modules["cupy.cuda.cusparse"] = binding
    error_type = type("CuSparseError", (CuSparseError, binding.CuSparseError), {"__module__": "sdcz.cupy_legacy"})


def _for_int32(wrapper: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(wrapper)
    def checked(*arguments: Any, **keywords: Any) -> object:
        for matrix in (*arguments, *keywords.values()):
            if hasattr(matrix, "indptr") and matrix.indptr.dtype.itemsize != 4:
                raise ValueError(f"{wrapper.__name__} needs int32 indices, got {matrix.indptr.dtype}")
        return wrapper(*arguments, **keywords)

    return checked


def _also_available(original: Callable[[str], bool], names: set[str]) -> Callable[[str], bool]:
    """CuPy's matrix classes prefer an old routine to a new one, even for 64-bit indices, so they are not told."""

    @functools.wraps(original)
    def check_availability(name: str) -> bool:
        asker = sys._getframe(1).f_globals.get("__name__", "")
        return (name in names and not asker.startswith("cupyx.scipy.")) or original(name)

    return check_availability
