"""Reads spec/ into the model. Each folder is one library."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from generator import model
from generator.bind_arguments import Vocabulary
from generator.bind_managed import bind_class, bind_imports, pair_enums
from generator.bind_routines import bind_family, bind_objects
from generator.declarations import Declaration, Enum, Location, SpecError, Symbol
from generator.parse_c import parse_compact, parse_prototypes
from generator.parse_csharp import parse_class
from generator.tables import Table, read_table

# Success, and the members of sdcz._core.errors.Fault. Any call can meet the required ones.
_REQUIRED_OUTCOMES = ("success", "not_initialized", "alloc_failed", "invalid_value", "execution_failed")
_OTHER_OUTCOMES = ("internal_error", "matrix_type_not_supported", "zero_pivot")
_CONVENTIONS = ("other_statuses", "reporter", "prefixes", "matrix_types", "copies_host_arrays")


def load(spec: Path) -> tuple[model.Library, ...]:
    return tuple(load_library(folder) for folder in sorted(spec.iterdir()) if folder.is_dir())


def load_library(folder: Path) -> model.Library:
    listed = [item for path in sorted(folder.glob("*.txt")) for item in parse_compact(path)]
    listed += [item for path in sorted(folder.glob("*.h")) for item in parse_prototypes(path)]
    declarations = tuple(item for item in listed if isinstance(item, Declaration))
    enums = tuple(item for item in listed if isinstance(item, Enum))
    _unique((symbol.name, each.origin) for each in declarations for symbol in each.symbols)
    _unique((enum.name, enum.origin) for enum in enums)
    library = model.Library(folder.name, declarations, enums)

    classes = sorted(folder.glob("*.cs"))
    if len(classes) > 1:
        raise SpecError(Location(classes[1], 1), "a library may have only one C# listing")
    special = {"library", *(path.stem for path in classes)}
    families = {path.stem: read_table(path) for path in sorted(folder.glob("*.toml")) if path.stem not in special}
    if (folder / "library.toml").exists():
        library = _with_notes(library, read_table(folder / "library.toml"), families)
    elif families:
        raise SpecError(next(iter(families.values())).origin, f"notes need a library.toml in {folder}")
    return _with_class(library, classes[0]) if classes else library


def _unique(names: Iterable[tuple[str, Location]]) -> None:
    seen: dict[str, Location] = {}
    for name, origin in names:
        if name in seen:
            raise SpecError(origin, f"{name} is already at {seen[name]}")
        seen[name] = origin


def _statuses(notes: Table, enums: tuple[Enum, ...]) -> model.Statuses:
    notes.allow(_REQUIRED_OUTCOMES + _OTHER_OUTCOMES)
    holders = [enum for enum in enums if notes.get("success", str) in dict(enum.members)]
    if not holders:
        raise SpecError(notes.where("success"), f"no enum has the member {notes.get('success', str)}")
    names = tuple(dict(holders[0].members))
    outcomes = dict.fromkeys((*_REQUIRED_OUTCOMES, *notes))
    return model.Statuses(holders[0], tuple((outcome, notes.choice(outcome, names)) for outcome in outcomes))


def _respelt(declaration: Declaration, prefixes: tuple[str, ...]) -> Declaration:
    """A typed routine under one of `prefixes` exists under all, with each of its letters and with X."""
    prefix, typed, rest = declaration.pattern.partition("<t>")
    if not typed or prefix not in prefixes:
        return declaration
    letters = (*declaration.precisions, "")
    symbols = (Symbol(f"{start}{letter or 'X'}{rest}", letter) for start in prefixes for letter in letters)
    return replace(declaration, symbols=tuple(symbols))


def _with_notes(library: model.Library, notes: Table, files: dict[str, Table]) -> model.Library:
    notes.allow(("heading", "title", "statuses", "constants", "arguments", *_CONVENTIONS))
    prefixes = notes.strings("prefixes")
    library = replace(library, declarations=tuple(_respelt(each, prefixes) for each in library.declarations))
    for section in ("objects", "routines"):
        _unique((name, file.table(section).where(name)) for file in files.values() for name in file.table(section))
    statuses = _statuses(notes.table("statuses"), library.enums)
    others = (_statuses(notes.table("other_statuses"), library.enums),) if "other_statuses" in notes else ()
    library = replace(library, other_statuses=others, reporter=notes.get("reporter", str, ""))
    enums = {enum.name: enum for enum in library.enums}
    objects = {kind.name: kind for file in files.values() for kind in bind_objects(file)}
    constants = {name: notes.table("constants").get(name, int) for name in notes.table("constants")}
    matrix_types = enums.get(notes.choice("matrix_types", tuple(enums), ""))
    known = Vocabulary(enums, objects, constants, statuses.enum, matrix_types, tuple(each.enum.name for each in others))
    declared = {declaration.pattern: declaration for declaration in library.declarations}
    shared = notes.table("arguments")
    families = tuple(bind_family(name, file, shared, declared, known) for name, file in files.items())
    title = notes.get("title", str)
    library = replace(library, heading=notes.get("heading", str, library.name))
    library = replace(library, copies_host_arrays=notes.get("copies_host_arrays", bool, False))
    return replace(library, title=title, statuses=statuses, objects=tuple(objects.values()), families=families)


def _with_class(library: model.Library, path: Path) -> model.Library:
    listing = parse_class(path)
    managed = model.Managed(listing, tuple(pair_enums(listing, library.enums)))
    if (notes := path.with_suffix(".toml")).exists():
        table = read_table(notes)
        managed = (bind_imports if "imports" in table else bind_class)(managed, table, library)
    return replace(library, managed=managed)
