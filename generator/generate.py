"""Writes the generated package."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from generator import model
from generator.describe import BANNER
from generator.emit_cython import family_module
from generator.emit_imports import imports_module
from generator.emit_managed import managed_module
from generator.emit_python import family_stubs, namespace_module, types_module
from generator.load import load

ROOT = Path(__file__).resolve().parents[1]
SPEC = ROOT / "spec"
PACKAGE = ROOT / "compat" / "sdcz" / "_generated"


def files(libraries: Sequence[model.Library]) -> Iterator[tuple[str, str]]:
    yield "__init__.py", f"{BANNER}\n"
    for library in libraries:
        if library.statuses or library.managed:
            yield f"{library.name}_types.py", types_module(library)
        if library.managed:
            emit = imports_module if library.managed.imports else managed_module
            yield f"{library.name}_managed.py", emit(library, library.managed)
        if library.statuses:
            yield f"{library.name}.py", namespace_module(library)
            for family in library.families:
                yield f"{library.name}_{family.name}.pyx", family_module(library, family)
                yield f"{library.name}_{family.name}.pyi", family_stubs(library, family, library.statuses.enum)


def generate(spec: Path = SPEC, package: Path = PACKAGE) -> list[Path]:
    """Return the files written. One that is up to date is left alone, so that Cython does not rebuild it."""
    wanted = {package / name: text for name, text in files(load(spec))}
    package.mkdir(parents=True, exist_ok=True)
    modules = {path.stem for path in wanted}
    for path in package.iterdir():
        if path.is_file() and path.name.partition(".")[0] not in modules:
            path.unlink()
    changed = [path for path, text in wanted.items() if not path.exists() or path.read_text(encoding="utf-8") != text]
    for path in changed:
        path.write_text(wanted[path], encoding="utf-8")
    return changed
