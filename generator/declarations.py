"""What the listings declare, whatever their syntax."""

import keyword
import os
from dataclasses import dataclass, field
from pathlib import Path

PRECISIONS = "HSDCZ"


@dataclass(frozen=True, slots=True)
class Location:
    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class SpecError(Exception):
    """Something in the spec that cannot be parsed or bound."""

    def __init__(self, origin: Location, problem: str) -> None:
        super().__init__(f"{origin}: {problem}")


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


@dataclass(frozen=True, slots=True)
class CType:
    """`base` is T for the precision's value type and R for its real type. `T* A[]` has two pointers.

    A `tagged` void pointer is followed by the cudaDataType of what it points to.
    """

    base: str
    pointers: int = 0
    const: bool = False
    tagged: bool = False

    def __str__(self) -> str:
        return f"{'const ' * self.const}{self.base}{'*' * self.pointers}"


@dataclass(frozen=True, slots=True)
class Param:
    name: str
    type: CType


@dataclass(frozen=True, slots=True)
class Symbol:
    """A name that callers use. A typed routine's symbol with no precision takes it from its arrays."""

    name: str
    precision: str = ""


@dataclass(frozen=True, slots=True)
class Declaration:
    """One C routine across its precisions, such as cusparse<t>csrmv. With no `result` it returns the status."""

    pattern: str
    precisions: str
    symbols: tuple[Symbol, ...]
    params: tuple[Param, ...]
    result: CType | None
    origin: Location = field(compare=False)

    def __post_init__(self) -> None:
        names = [param.name for param in self.params]
        if len(set(names)) < len(names):
            raise SpecError(self.origin, f"{self.pattern} repeats a parameter name")
        if not self.precisions and any(param.type.base in ("T", "R") for param in self.params):
            raise SpecError(self.origin, f"{self.pattern} uses T or R but has no precisions")


@dataclass(frozen=True, slots=True)
class Enum:
    name: str
    members: tuple[tuple[str, int], ...]
    origin: Location = field(compare=False)

    @property
    def short_names(self) -> dict[str, int]:
        """The members without their common prefix: TRANSPOSE for CUSPARSE_OPERATION_TRANSPOSE."""
        start = os.path.commonprefix([name for name, _ in self.members]).rfind("_") + 1  # noqa: RUF071
        return {name[start:]: value for name, value in self.members}


@dataclass(frozen=True, slots=True)
class ManagedParam:
    name: str
    type: str
    modifier: str = ""  # ref or out


@dataclass(frozen=True, slots=True)
class Member:
    """A constructor, a property or one overload of a method of a C# class. `text` is its declaration."""

    name: str
    params: tuple[ManagedParam, ...]
    result: str
    text: str
    origin: Location = field(compare=False)


@dataclass(frozen=True, slots=True)
class ManagedClass:
    name: str
    members: tuple[Member, ...]
    enums: tuple[Enum, ...]
