"""The parser of a C# listing: enums and one class, a declaration to a line."""

import re
from pathlib import Path

from generator.declarations import Enum, Location, ManagedClass, ManagedParam, Member, SpecError
from generator.parse_c import code_lines

_TYPE = r"\w+(?:<\w+>|\[\])?"
_ENUM = re.compile(r"public enum (\w+) \{ (\w+(?:, \w+)*) \}")
_CLASS = re.compile(r"public (?:static )?class (\w+)(?: : \w+)?")
_PROPERTY = re.compile(rf"public ({_TYPE}) (\w+) \{{ get; \}}")
_METHOD = re.compile(rf"public (?:static )?(?:({_TYPE}) )?(\w+)(?:<T>)?\((.*)\);")
_PARAM = re.compile(rf"(?:(ref|out) )?({_TYPE}) (\w+)")


def parse_class(path: Path) -> ManagedClass:
    name = ""
    members: list[Member] = []
    enums: list[Enum] = []
    for origin, text in code_lines(path, "//"):
        declaration = text.removeprefix("public ").removesuffix(";")
        if match := _ENUM.fullmatch(text):
            numbered = tuple((member, value) for value, member in enumerate(match[2].split(", ")))
            enums.append(Enum(match[1], numbered, origin))
        elif not name and (match := _CLASS.fullmatch(text)):
            name = match[1]
        elif name and (match := _PROPERTY.fullmatch(text)):
            members.append(Member(match[2], (), match[1], declaration, origin))
        elif name and (match := _METHOD.fullmatch(text)) and (match[1] or match[2] == name):
            params = tuple(_param(part, origin) for part in match[3].split(", ") if match[3])
            members.append(Member(match[2], params, match[1] or name, declaration, origin))
        elif text not in ("{", "}"):
            raise SpecError(origin, f"cannot parse {text!r}")
    if not name:
        raise SpecError(Location(path, 1), "declares no class")
    return ManagedClass(name, tuple(members), tuple(enums))


def _param(text: str, origin: Location) -> ManagedParam:
    match = _PARAM.fullmatch(text)
    if not match:
        raise SpecError(origin, f"cannot parse the parameter {text!r}")
    return ManagedParam(match[3], match[2], match[1] or "")
