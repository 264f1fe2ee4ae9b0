"""The table of vendor names that `sdcz scan` looks for."""

from collections.abc import Iterator, Sequence

from generator import model
from generator.describe import BANNER
from generator.emit_cupy import cupy_name

_Row = tuple[str, tuple[str, str, str, bool]]


def catalog_module(libraries: Sequence[model.Library]) -> str:
    sparse = [library for library in libraries if library.name == "cusparse"]
    tables = {
        "C_NAMES": [row for library in libraries for row in (*_functions(library), *_types(library))],
        "MANAGED_NAMES": [row for library in sparse for row in _methods(library)],
        "CUPY_NAMES": [(cupy_name(name), facts) for library in sparse for name, facts in _functions(library)],
    }
    lines = [
        BANNER,
        '"""Each name has its library, the releases that deprecated and removed it, and whether sdcz has it."""',
    ]
    for title, rows in tables.items():
        lines += ["", f"{title}: dict[str, tuple[str, str, str, bool]] = {{"]
        lines += [*(f"    {name!r}: {facts!r}," for name, facts in dict(rows).items()), "}"]
    return "\n".join(lines) + "\n"


def _facts(library: model.Library, routine: model.Routine | None) -> tuple[str, str, str, bool]:
    history = routine.history if routine else model.History("", "")
    return library.name, history.deprecated, history.removed, routine is not None


def _functions(library: model.Library) -> Iterator[_Row]:
    """Patterns such as cusparse<t>csrmv are listed too, for callers that paste names together."""
    routines = library.routines
    for declaration in library.declarations:
        facts = _facts(library, routines.get(declaration.pattern))
        yield from ((name, facts) for name in (declaration.pattern, *(each.name for each in declaration.symbols)))


def _types(library: model.Library) -> Iterator[_Row]:
    routines = library.routines
    return ((kind.name, _facts(library, routines.get(kind.create))) for kind in library.objects)


def _methods(library: model.Library) -> Iterator[_Row]:
    assert library.managed
    routines = library.routines
    for form in library.managed.forms:
        yield form.overloads[0].name, _facts(library, routines.get(form.declaration.pattern))
    for owner in library.managed.owners:
        yield owner.name, _facts(library, routines.get(owner.type.create))
    yield library.managed.listing.name, (library.name, "", "", True)
