"""What the generated static classes, which declare C functions as they are, add to those."""

from enum import IntEnum

from sdcz._core.objects import Opaque
from sdcz._core.values import Ref


class RawPointer(Opaque):
    __slots__ = ()

    @property
    def Pointer(self) -> int:
        """A number that identifies the object, or 0 if there is none."""
        return self._address()


def respell(output: object, native: type[IntEnum], managed: type[IntEnum]) -> None:
    """Turn a C enum's member in a Ref into its C# twin."""
    if isinstance(output, Ref) and isinstance(output.value, native):
        output.value = managed(output.value)
