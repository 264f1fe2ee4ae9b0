"""Walks a tree of source files and gives the names in each, without its comments."""

import codecs
import mmap
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

Text = bytes | mmap.mmap

_NOT_SOURCE = {".git", ".hg", ".svn", "__pycache__", "node_modules"}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    tokens: re.Pattern[bytes]


def _language(name: str, comment: bytes, string: bytes) -> Language:
    """No part backtracks, and an unclosed one runs to its limit, so the time is linear whatever the file holds."""
    word = rb"(?P<word>[A-Za-z_]\w*+(?:[ \t]*+##[ \t]*+\w++)*+)"
    return Language(name, re.compile(b"|".join([comment, b"(?P<string>" + string + b")", word]), re.MULTILINE))


_QUOTED = rb""""(?:\\.|[^"\\\n])*+"?"""
_EITHER_QUOTE = _QUOTED + rb"""|'(?:\\.|[^'\\\n])*+'?"""
_SLASHES = rb"//.*|/\*(?s:.*?)(?:\*/|\Z)"
_C_LITERALS = _QUOTED + rb"|'\\?.'"
_FORTRAN_LITERALS = rb""""[^"\n]*+"?|'[^'\n]*+'?"""
_C = _language("C", _SLASHES, _C_LITERALS)
_SUFFIXES = {
    "c cc cp cpp cxx c++ cu cuh h hh hpp hxx h++ inl inc ipp tpp tcc txx": _C,
    "cs": _language("C#", _SLASHES, rb'@"[^"]*+"?|' + _C_LITERALS),
    "f90 f95 f03 f08 cuf": _language("Fortran", rb"!.*", _FORTRAN_LITERALS),
    "f for f77 ftn": _language("Fortran", rb"!.*|^[cC*](?![aA][lL][lL]\b).*", _FORTRAN_LITERALS),
    "py pyx pxd pxi": _language("Python", rb"""#.*|(?s:\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z))""", _EITHER_QUOTE),
}
_LANGUAGES = {f".{suffix}": language for suffixes, language in _SUFFIXES.items() for suffix in suffixes.split()}


def _language_of(path: str) -> Language | None:
    return _LANGUAGES.get(os.path.splitext(path)[1].lower())


def walk(root: str, trouble: Callable[[str, OSError], None]) -> Iterator[tuple[str, Language]]:
    """Regular files, in a fixed order. Links to folders are not followed, and virtual environments are left out."""
    if not os.path.isdir(root):
        yield root, _language_of(root) or _C
        return
    pending = [root]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            trouble(folder, error)
            continue
        if folder != root and any(entry.name == "pyvenv.cfg" for entry in entries):
            continue
        for entry in entries:
            if (language := _language_of(entry.name)) and os.path.isfile(entry.path):
                yield entry.path, language
        inner = [entry for entry in entries if entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_SOURCE]
        pending += [entry.path for entry in reversed(inner)]


@contextmanager
def opened(path: str) -> Iterator[Text]:
    """A file in an encoding that keeps ASCII as it is, or nothing if it is binary. A mapping holds any size."""
    with open(path, "rb") as file:
        head = file.read(4096)
        if encoding := _wide_encoding(head):
            yield (head + file.read()).decode(encoding, errors="replace").encode()
        elif b"\0" in head:
            yield b""
        elif len(head) < 4096:
            yield head
        else:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                yield mapped


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if min(even, odd) > len(head) // 50 or max(even, odd) <= len(head) // 4:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def words(text: Text, language: Language) -> Iterator[tuple[str, int, int]]:
    """Each identifier, and each string that is just one, as given to dlsym or bind(C); then its start and end."""
    for token in language.tokens.finditer(text):
        if token.lastgroup == "word":
            yield token[0].decode(), *token.span()
        elif token.lastgroup == "string" and re.fullmatch(rb"\w+", inside := token[0][1:-1]):
            yield inside.decode(), *token.span()
