"""The expressions and statements in notes: Python syntax over a routine's parameters, compiled as Cython."""

import ast
import copy
from collections.abc import Mapping
from dataclasses import dataclass

from generator.declarations import Location, SpecError

_ALWAYS_KNOWN = frozenset({"call", "min", "max"})


@dataclass(frozen=True, slots=True)
class Expression:
    """`text` is as written and `code` has numbers for constants. `modules` are the routine modules that it uses.

    `wording` is code for a C string that describes the branch taken, with {} for the value:
    "k = {} when transA is NON_TRANSPOSE".
    """

    text: str
    code: str
    wording: str
    modules: frozenset[str]


@dataclass(frozen=True, slots=True)
class Scope:
    """The names that one routine's notes may use. A constant of None is ambiguous."""

    parameters: frozenset[str]
    constants: Mapping[str, int | None]

    def expression(self, text: str, origin: Location) -> Expression:
        node = self._parse(text, origin)
        if not isinstance(node, ast.Expr):
            raise SpecError(origin, f"{text!r} must be an expression")
        modules = self._modules(node, origin)
        return Expression(ast.unparse(node), self._code(node), self._wording(node.value, ()), modules)

    def statement(self, text: str, origin: Location) -> Expression:
        node = self._parse(text, origin)
        modules = self._modules(node, origin)
        return Expression(ast.unparse(node), self._code(node), "", modules)

    @staticmethod
    def _parse(text: str, origin: Location) -> ast.stmt:
        try:
            body = ast.parse(text.strip()).body
        except (SyntaxError, ValueError):
            body = []
        if len(body) != 1 or not isinstance(body[0], ast.Expr | ast.Assign):
            raise SpecError(origin, f"cannot parse {text!r} as one expression or assignment")
        return body[0]

    def _modules(self, tree: ast.AST, origin: Location) -> frozenset[str]:
        """Check every name. One that is unknown but qualifies a call, as in `level1.axpy(...)`, is a module."""
        called = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
        qualifiers = {function.value for function in called if isinstance(function, ast.Attribute)}
        modules = set()
        for node in ast.walk(tree):
            if not isinstance(node, ast.Name) or node.id in self.parameters | _ALWAYS_KNOWN:
                continue
            if node in qualifiers:
                modules.add(node.id)
            elif self.constants.get(node.id) is None:
                raise SpecError(origin, f"{'ambiguous' if node.id in self.constants else 'unknown'} name {node.id!r}")
        return frozenset(modules)

    def _code(self, tree: ast.AST) -> str:
        tree = copy.deepcopy(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id not in self.parameters and node.id in self.constants:
                node.id = str(self.constants[node.id])
        return ast.unparse(tree)

    def _wording(self, node: ast.expr, conditions: tuple[str, ...]) -> str:
        if isinstance(node, ast.IfExp):
            taken = self._wording(node.body, (*conditions, _condition(node.test, holds=True)))
            other = self._wording(node.orelse, (*conditions, _condition(node.test, holds=False)))
            return f"({taken} if {self._code(node.test)} else {other})"
        value = "{}" if self._code(node).lstrip("-").isdigit() else f"{ast.unparse(node)} = {{}}"
        return repr((f"{value} when {' and '.join(conditions)}" if conditions else value).encode())


def _condition(test: ast.expr, *, holds: bool) -> str:
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], ast.Eq | ast.NotEq):
        verb = "is" if isinstance(test.ops[0], ast.Eq) == holds else "is not"
        return f"{ast.unparse(test.left)} {verb} {ast.unparse(test.comparators[0])}"
    return ast.unparse(test) if holds else f"not {ast.unparse(test)}"
