"""Which declared names exist. A build needs them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import fill

from generator import model
from generator.declarations import SpecError


@dataclass(frozen=True, slots=True)
class Coverage:
    """`missing` has an item for each missing symbol or member, under the name of its routine or method."""

    title: str
    total: int
    missing: tuple[str, ...]


def measure(libraries: Sequence[model.Library]) -> Iterator[Coverage]:
    for library in libraries:
        routines = library.routines
        patterns = [each.pattern for each in library.declarations for _ in each.symbols]
        missing = tuple(pattern for pattern in patterns if pattern not in routines)
        yield Coverage(f"{library.name}, C names", len(patterns), missing)
        if managed := library.managed:
            bound = {each for form in managed.forms if form.declaration.pattern in routines for each in form.overloads}
            members = managed.listing.members
            missing = tuple(each.name for each in members if each not in bound and each.name not in managed.by_hand)
            yield Coverage(f"{managed.listing.name}, C# members", len(members), missing)


def require_all(libraries: Sequence[model.Library]) -> None:
    """Every C# member is bound to a declaration, so this covers them too."""
    for library in libraries:
        routines = library.routines
        for each in library.declarations:
            if each.pattern not in routines:
                raise SpecError(each.origin, f"{each.pattern} has no routine; write its notes in a .toml file here")


def report(libraries: Sequence[model.Library]) -> str:
    lines = []
    for part in measure(libraries):
        lines.append(f"{part.title}: {part.total - len(part.missing)} of {part.total}")
        if part.missing:
            names = " ".join(dict.fromkeys(part.missing))
            lines.append(fill(names, 120, initial_indent="  missing: ", subsequent_indent="    "))
    return "\n".join(lines)
