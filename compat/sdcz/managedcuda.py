"""ManagedCuda's CudaSparseContext and Refactorization, with the classes, enums and types that their callers use."""

from sdcz._generated import cusolver_managed as _solve
from sdcz._generated import cusparse_managed as _sparse
from sdcz._generated.cusolver_managed import *  # noqa: F403
from sdcz._generated.cusparse_managed import *  # noqa: F403
from sdcz._managed.basic import CUdeviceptr, CUstream, SizeT, Version, cuDoubleComplex, cuFloatComplex, half
from sdcz._managed.errors import CudaSparseException
from sdcz._managed.variable import CudaDeviceVariable

__all__ = [
    "CUdeviceptr",
    "CUstream",
    "CudaDeviceVariable",
    "CudaSparseException",
    "SizeT",
    "Version",
    "cuDoubleComplex",
    "cuFloatComplex",
    "half",
]
__all__ += _solve.__all__
__all__ += _sparse.__all__
