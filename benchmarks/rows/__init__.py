"""Each module here is a family of rows, and lists them in `ROWS`. It must import without CuPy or a peer."""

from importlib import import_module
from pkgutil import iter_modules

from benchmarks.contests import Row


def rows_of(backend: str) -> dict[str, Row]:
    families = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    return {row.name: row for family in families for row in family.ROWS if backend in row.targets}
