"""ManagedCuda.BasicTypes and ManagedCuda.VectorTypes."""

from dataclasses import dataclass
from operator import index
from typing import Any, ClassVar, NamedTuple, SupportsFloat, SupportsIndex

import numpy as np

from sdcz._core.values import Address

__all__ = ["CUdeviceptr", "CUstream", "SizeT", "Version", "cuDoubleComplex", "cuFloatComplex", "half"]

half = np.float16


class SizeT(int):
    """A size. Any int will do in its place."""

    __slots__ = ()


class CUdeviceptr(Address):
    """An address in the default backend's memory. One from a CudaDeviceVariable keeps that memory alive."""

    __slots__ = ("_array",)

    def __init__(self, Pointer: SupportsIndex = 0) -> None:
        super().__init__(Pointer)
        self._array: Any = None

    @property
    def Pointer(self) -> SizeT:
        """The address as a number."""
        return SizeT(self.value)

    def __int__(self) -> int:
        return self.value

    def __add__(self, offset: SupportsIndex) -> "CUdeviceptr":
        """The address `offset` bytes further on."""
        return CUdeviceptr(self.value + index(offset))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CUdeviceptr) and self.value == other.value

    def __hash__(self) -> int:
        return hash(self.value)


@dataclass(frozen=True, slots=True)
class CUstream:
    """A CUDA stream."""

    NullStream: ClassVar["CUstream"]

    Pointer: int = 0

    def __int__(self) -> int:
        return self.Pointer

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.Pointer


CUstream.NullStream = CUstream()


class Version(NamedTuple):
    """What System.Version holds for a library."""

    Major: int
    Minor: int

    def __str__(self) -> str:
        return f"{self.Major}.{self.Minor}"


def version(number: int) -> Version:
    return Version(number // 1000, number % 100)


class Complex:
    __slots__ = ("imag", "real")

    dtype: ClassVar[np.dtype[Any]]

    def __init__(self, realValue: SupportsFloat = 0, imagValue: SupportsFloat = 0) -> None:
        rounded = complex(self.dtype.type(complex(float(realValue), float(imagValue))))
        self.real, self.imag = rounded.real, rounded.imag

    def __complex__(self) -> complex:
        return complex(self.real, self.imag)

    def __eq__(self, other: object) -> bool:
        return complex(self) == (complex(other) if isinstance(other, Complex) else other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.real}, {self.imag})"


class cuFloatComplex(Complex):
    """A complex number in single precision."""

    __slots__ = ()
    dtype = np.dtype(np.complex64)


class cuDoubleComplex(Complex):
    """A complex number in double precision."""

    __slots__ = ()
    dtype = np.dtype(np.complex128)
