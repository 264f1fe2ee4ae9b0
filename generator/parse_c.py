"""Parsers of the two C syntaxes: one line for all precisions (*.txt), and plain prototypes (*.h)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from generator.declarations import PRECISIONS, CType, Declaration, Enum, Location, Param, SpecError, Symbol

_ENUM = re.compile(r"enum (\w+) \{(.+)\}")
_MEMBER = re.compile(r"\s*([A-Za-z_]\w*) = (-?\d{1,10})\s*", re.ASCII)
_COMPACT = re.compile(rf"\[(-|[{PRECISIONS}]+)\] (\w+(?:<t>\w+)?)\((.*)\)(?: -> (.+))?")
_ALIAS = re.compile(r"alias (\w+(?:<t>\w+)?) = (\S+)")
_PROTOTYPE = re.compile(r"(?:[A-Z]+_EXPORT )?(\w+) (\w+)\((.*)\);")
_TYPE = re.compile(r"(const )?([A-Za-z_]\w*|std::complex< ?\w+ ?>)((?: ?\*(?: ?const\b)?)*) ?")
_PARAM = re.compile(r"(.*[ *])([A-Za-z_]\w*)(\[\])?")
_LETTER = re.compile(r"(?:musolver(?:Dn)?|magmablas_)([SDCZXsdcz])(?=[a-z])")

# Each spelling of a value type: its precision, and the pointers that it hides.
_VALUE_TYPES = {
    "float": ("S", 0),
    "double": ("D", 0),
    "muComplex": ("C", 0),
    "muDoubleComplex": ("Z", 0),
    "std::complex<float>": ("C", 0),
    "std::complex<double>": ("Z", 0),
    "magmaFloatComplex": ("C", 0),
    "magmaDoubleComplex": ("Z", 0),
    "magmaFloat_ptr": ("S", 1),
    "magmaDouble_ptr": ("D", 1),
    "magmaFloatComplex_ptr": ("C", 1),
    "magmaDoubleComplex_ptr": ("Z", 1),
}


def code_lines(path: Path, comment: str) -> Iterator[tuple[Location, str]]:
    for number, line in enumerate(path.read_text(encoding="utf-8", errors="replace").splitlines(), 1):
        if (text := " ".join(line.split())) and not text.startswith(comment):
            yield Location(path, number), text


def parse_compact(path: Path) -> list[Declaration | Enum]:
    found: list[Declaration | Enum] = []
    for origin, text in code_lines(path, "#"):
        if match := _ENUM.fullmatch(text):
            found.append(Enum(match[1], tuple(_member(part, origin) for part in match[2].split(",")), origin))
        elif match := _COMPACT.fullmatch(text):
            precisions, pattern = match[1].strip("-"), match[2]
            symbols = _symbols(pattern, precisions, origin)
            result = _type(match[4], origin) if match[4] else None
            found.append(Declaration(pattern, precisions, symbols, _params(match[3], origin), result, origin))
        elif match := _ALIAS.fullmatch(text):
            last = found.pop() if found else None
            if not isinstance(last, Declaration) or last.pattern != match[2]:
                raise SpecError(origin, f"an alias of {match[2]} must follow its declaration")
            found.append(replace(last, symbols=last.symbols + _symbols(match[1], last.precisions, origin)))
        else:
            raise SpecError(origin, f"cannot parse {text!r}")
    return found


def _symbols(pattern: str, precisions: str, origin: Location) -> tuple[Symbol, ...]:
    if bool(precisions) != ("<t>" in pattern):
        raise SpecError(origin, f"{pattern} must have <t> exactly when it has precisions")
    return tuple(Symbol(pattern.replace("<t>", letter), letter) for letter in precisions or [""])


def parse_prototypes(path: Path) -> list[Declaration]:
    """Fold the prototypes that differ only in precision into one declaration."""
    folded: dict[str, Declaration] = {}
    for origin, text in code_lines(path, "//"):
        one = _prototype(text, origin)
        key = one.pattern.replace("Dn<t>", "<t>")  # muSOLVER drops the Dn from some precisions of a routine
        first = folded.setdefault(key, one)
        if (first.params, first.result) != (one.params, one.result):
            raise SpecError(origin, f"the parameters differ from those at {first.origin}")
        folded[key] = replace(
            first,
            precisions="".join(letter for letter in PRECISIONS if letter in first.precisions + one.precisions),
            symbols=tuple(dict.fromkeys(first.symbols + one.symbols)),
        )
    return list(folded.values())


def _prototype(text: str, origin: Location) -> Declaration:
    match = _PROTOTYPE.fullmatch(text)
    if not match:
        raise SpecError(origin, f"cannot parse {text!r}")
    name, params = match[2], _params(match[3], origin)
    shown = {_VALUE_TYPES[param.type.base][0] for param in params if param.type.base in _VALUE_TYPES}
    pattern, letter = name, ""
    if found := _LETTER.match(name):
        pattern, letter = f"{name[: found.start(1)]}<t>{name[found.end(1) :]}", found[1].upper().strip("X")
    precisions = shown | set(letter)
    if len(precisions) > 1:
        raise SpecError(origin, f"{name} mixes precisions")
    generic = tuple(map(_generic, params))
    return Declaration(pattern, "".join(precisions), (Symbol(name, letter),), generic, CType(match[1]), origin)


def _generic(param: Param) -> Param:
    if param.type.base not in _VALUE_TYPES:
        return param
    hidden = _VALUE_TYPES[param.type.base][1]
    return Param(param.name, CType("T", param.type.pointers + hidden, param.type.const))


def _member(text: str, origin: Location) -> tuple[str, int]:
    match = _MEMBER.fullmatch(text)
    if not match:
        raise SpecError(origin, f"cannot parse the enum member {text.strip()!r}")
    return match[1], int(match[2])


def _type(text: str, origin: Location) -> CType:
    match = _TYPE.fullmatch(text)
    if not match:
        raise SpecError(origin, f"cannot parse the type {text.strip()!r}")
    pointers = match[3].count("*")
    return CType(match[2].replace(" ", ""), pointers, bool(match[1]) and pointers > 0)


def _params(text: str, origin: Location) -> tuple[Param, ...]:
    params: list[Param] = []
    for part in text.split(",") if text.strip() else ():
        match = _PARAM.fullmatch(part.strip())
        if not match:
            raise SpecError(origin, f"cannot parse the parameter {part.strip()!r}")
        kind = _type(match[1] + "*" * bool(match[3]), origin)
        if kind.base == "cudaDataType" and params and params[-1].type.base == "void":
            params[-1] = replace(params[-1], type=replace(params[-1].type, tagged=True))
        params.append(Param(match[2], kind))
    return tuple(params)
