"""Python's stand-ins for C pointers."""

from operator import index
from typing import Any, SupportsIndex


class Ref:
    """A variable that a routine reads or sets through a pointer, as `&v` in C or `ref v` in C#."""

    __module__ = "sdcz"
    __slots__ = ("value",)

    def __init__(self, value: Any = None) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"Ref({self.value!r})"


class Address:
    """The address of a scalar, where a bare int would be a number. The handle's pointer mode says where it points."""

    __module__ = "sdcz"
    __slots__ = ("value",)

    def __init__(self, value: SupportsIndex) -> None:
        self.value = index(value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value:#x})"


class Holder:
    """An object of sdcz's own that stands for the array it holds, or for nothing once it is disposed."""

    _array: Any
