"""ManagedCuda's CudaSparseContext and Refactorization, with the classes, enums and types that their callers use."""

from typing import TYPE_CHECKING

from sdcz import _managed
from sdcz._generated import cusolver_managed as _solve
from sdcz._generated import cusparse_managed as _sparse
from sdcz._generated.cusolver_managed import *  # noqa: F403
from sdcz._generated.cusparse_managed import *  # noqa: F403
from sdcz._managed.basic import *  # noqa: F403
from sdcz._managed.errors import CudaSparseException as CudaSparseException
from sdcz._managed.variable import CudaDeviceVariable as CudaDeviceVariable

if not TYPE_CHECKING:  # mypy cannot compute this list, and would hide what it misses from `import *`
    __all__ = ["CudaDeviceVariable", "CudaSparseException", *_managed.basic.__all__, *_solve.__all__, *_sparse.__all__]
