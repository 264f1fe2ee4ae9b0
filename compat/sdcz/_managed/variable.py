"""ManagedCuda.CudaDeviceVariable<T>."""

from collections.abc import Iterator
from functools import cache
from numbers import Integral, Number
from operator import index
from typing import Any, ClassVar, Generic, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sdcz._core.values import Address, Holder, Ref
from sdcz._managed.basic import Complex, CUdeviceptr, SizeT
from sdcz._managed.memory import Region, allocate, at_address
from sdcz._managed.owners import Disposable

T = TypeVar("T")


class CudaDeviceVariable(Holder, Disposable, Generic[T]):
    """A 1-D array on the default backend. Name its type first, as in `CudaDeviceVariable[np.float32](n)`.

    `(size)` allocates that many elements. `(values)` copies a list or a host array.
    `(devPtr[, isOwner][, size])` stands for `size` bytes that exist already: at an address, or in an array.
    """

    __module__ = "sdcz.managedcuda"

    dtype: ClassVar[np.dtype[Any]]
    Null: ClassVar["CudaDeviceVariable[Any]"]

    def __class_getitem__(cls, element: Any) -> Any:
        if element is Any or isinstance(element, TypeVar):
            return cls
        dtype = np.dtype(np.int32 if element is int else element)  # C#'s int
        if dtype.kind not in "iufc" or not dtype.isnative:
            raise TypeError(f"CudaDeviceVariable holds numbers, not {dtype}")
        return _typed(dtype)

    def __init__(self, source: Any, /, *rest: Any, isOwner: bool | None = None, size: int | None = None) -> None:
        if not hasattr(self, "dtype"):
            raise TypeError("CudaDeviceVariable needs its type, as in CudaDeviceVariable[np.float32](n)")
        if rest and isinstance(rest[0], bool):
            isOwner, rest = rest[0], rest[1:]
        if len(rest) > (size is None):
            raise TypeError("CudaDeviceVariable takes (size), (values) or (devPtr[, isOwner][, size])")
        size = index(rest[0]) if rest else size
        alone = isOwner is None and size is None
        self._owner = True
        if alone and isinstance(source, Integral):
            self._array = allocate(self.dtype, _size(source, "size"))
        elif alone and not isinstance(source, Address) and (values := self._region(source, "values")).on_host:
            self._array = allocate(self.dtype, values.size // self.TypeSize)
            self._memory().copy_from(values, 0, 0, values.size)
        else:
            self._array, self._owner = self._existing(source, size), bool(isOwner)

    def _existing(self, source: Any, size: int | None) -> Any:
        if size is not None and _size(size, "size") % self.TypeSize:
            raise ValueError(f"size is in bytes, and must be a multiple of {self.TypeSize}, got {size}")
        if isinstance(source, CUdeviceptr) and source._array is not None:
            region = Region(source._array, "devPtr")
        elif isinstance(source, Address | Integral):
            address = source.value if isinstance(source, Address) else int(source)
            if address == 0:
                return np.empty(0, self.dtype)
            if size is None:
                raise TypeError("size must be given in bytes, since sdcz does not know how much memory is at devPtr")
            return at_address(address, self.dtype, size // self.TypeSize)
        else:
            region = self._region(source, "devPtr")
        return region.view(self.dtype, region.size if size is None else size)

    def _region(self, given: Any, name: str) -> Region:
        """Numbers and lists are converted, but an array must already have this type."""
        if isinstance(given, list | tuple | Number | Complex):
            given = _converted(given, self.dtype, name)
        return self._array_region(given, name)

    def _array_region(self, given: Any, name: str) -> Region:
        region = Region(given, name)
        if not region.holds(self.dtype):
            raise TypeError(f"{name} must hold {self.dtype}; convert it with .astype('{self.dtype}')")
        return region

    def _memory(self) -> Region:
        return Region(self, "the variable")

    @property
    def Size(self) -> SizeT:
        """In elements."""
        return SizeT(self.SizeInBytes // self.TypeSize)

    @property
    def SizeInBytes(self) -> SizeT:
        """Size times TypeSize."""
        return SizeT(self._memory().size)

    @property
    def TypeSize(self) -> SizeT:
        """The bytes of one element."""
        return SizeT(self.dtype.itemsize)

    @property
    def DevicePointer(self) -> CUdeviceptr:
        """The address of the first element. It keeps the memory alive."""
        pointer = CUdeviceptr(self._memory().address)
        pointer._array = self._array
        return pointer

    @property
    def IsOwner(self) -> bool:
        """Whether it was allocated here or handed over. sdcz never frees memory that it did not allocate."""
        return self._owner

    def Dispose(self) -> None:
        """Let go of the memory. Using the variable afterwards is an error."""
        if self is not self.Null:
            self._array = None

    def Memset(self, aValue: SupportsIndex) -> None:
        """Repeat a byte, ushort or uint: a NumPy integer by its type, and an int as the narrowest that holds it."""
        if not 0 <= index(aValue) < 2**32:
            raise ValueError(f"aValue must be in 0..2**32 - 1, got {aValue}")
        sized = isinstance(aValue, np.integer) and aValue.itemsize <= 4
        pattern = np.array(aValue) if sized else np.array(aValue, np.min_scalar_type(index(aValue)))
        memory = self._memory()
        if len(set(pattern.tobytes())) == 1:
            memory.fill(pattern.tobytes()[0])
        else:
            repeated = Region(np.full(memory.size // pattern.itemsize, pattern), "aValue")
            memory.copy_from(repeated, 0, 0, repeated.size)

    def CopyToDevice(
        self, source: Any, offsetSrc: int = 0, offsetDest: int = 0, sizeInBytes: int | None = None
    ) -> None:
        """Copy from an array, a list or a number: by default all of it. Offsets are in bytes."""
        _copy(self._region(source, "source"), offsetSrc, self._memory(), offsetDest, sizeInBytes)

    def CopyToHost(self, dest: Any, offsetSrc: int = 0, offsetDest: int = 0, sizeInBytes: int | None = None) -> None:
        """Copy to an array, by default everything, or one element to a Ref. Offsets and the size are in bytes."""
        if isinstance(dest, Ref):
            element = np.zeros(1, self.dtype)
            self.CopyToHost(element, offsetSrc, offsetDest, self.TypeSize if sizeInBytes is None else sizeInBytes)
            dest.value = element[0]
        else:
            _copy(self._memory(), offsetSrc, self._array_region(dest, "dest"), offsetDest, sizeInBytes)

    def __len__(self) -> int:
        return self.Size

    def _offset(self, position: SupportsIndex) -> int:
        if not 0 <= index(position) < self.Size:
            raise IndexError(f"index {position} is outside a variable of {self.Size} elements")
        return index(position) * self.TypeSize

    def __getitem__(self, position: SupportsIndex) -> Any:
        element = Ref()
        self.CopyToHost(element, self._offset(position))
        return element.value

    def __setitem__(self, position: SupportsIndex, value: Any) -> None:
        self.CopyToDevice([value], 0, self._offset(position))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.__array__())

    def __int__(self) -> int:
        return int(self[0])

    def __float__(self) -> float:
        return float(self[0])

    def __complex__(self) -> complex:
        return complex(self[0])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """A copy on the host."""
        if copy is False:
            raise ValueError("a variable on a device cannot become a NumPy array without a copy")
        values = np.empty(self.Size, self.dtype)
        self.CopyToHost(values)
        return np.asarray(values, dtype)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if not self._memory().on_host:
            raise AttributeError("a variable on a device has no __array_interface__")
        # Naming the array rather than its address lets a view outlive Dispose.
        return {**self._array.__array_interface__, "data": self._array}

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return dict(self._array.__cuda_array_interface__)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {'disposed' if self._array is None else f'Size {self.Size}'}>"


@cache
def _typed(dtype: np.dtype[Any]) -> type[CudaDeviceVariable[Any]]:
    members = {"dtype": dtype, "__module__": CudaDeviceVariable.__module__}
    typed: type[CudaDeviceVariable[Any]] = type(f"CudaDeviceVariable[{dtype}]", (CudaDeviceVariable,), members)
    typed.Null = typed(CUdeviceptr(0))
    return typed


def around(array: Any) -> CudaDeviceVariable[Any]:
    """A variable for memory that a library object owns."""
    return _typed(array.dtype)(array, False)


def _size(given: SupportsIndex, name: str) -> int:
    if index(given) < 0:
        raise ValueError(f"{name} must be at least 0, got {given}")
    return index(given)


def _converted(values: Any, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    """As C# would: never from complex to real, or from real to integer."""
    listed = values if isinstance(values, list | tuple) else [values]
    numbers = [complex(value) if isinstance(value, Complex) else value for value in listed]
    kind = np.array(numbers).dtype.kind if numbers else "i"
    if kind not in {"c": "biufc", "f": "biuf"}.get(dtype.kind, "biu"):
        raise TypeError(f"{name} must hold numbers that fit {dtype}")
    return np.array(numbers, dtype)


def _copy(source: Region, source_offset: int, target: Region, offset: int, size: int | None) -> None:
    if size is None:
        size = max(source.size - source_offset, 0)
    target.copy_from(source, index(source_offset), index(offset), index(size))
