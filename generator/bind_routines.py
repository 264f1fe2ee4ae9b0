"""Binds one family's notes to the C declarations."""

from collections.abc import Iterator, Mapping

from generator import model
from generator.bind_arguments import SHAPES, Vocabulary, bind_argument
from generator.bind_behaviour import KEYS, bind_behaviour, life_cycle
from generator.declarations import CType, Declaration, Enum, Location, SpecError, python_name
from generator.expressions import Expression, Scope
from generator.tables import Table

_HISTORY = ("deprecated", "removed", "dropped")
_ACTIONS = ("runs", "gives")
_SHARING = ("in_place", "may_overlap")
_PLAIN_RESULTS = {"void": "void", "magma_int_t": "int", "cudaStream_t": "int", "const char*": "str"}


def bind_objects(notes: Table) -> Iterator[model.ObjectType]:
    for name in notes.table("objects"):
        entry = notes.table("objects").table(name)
        entry.allow(("about", "state", "role", "create", "destroy", "twins", *_HISTORY))
        state = entry.get("state", str, "handles.State")
        if not state.replace(".", "_", 1).isidentifier() or "." not in state:
            raise SpecError(entry.where("state"), f"state must be module.Class, got {state!r}")
        is_handle = entry.choice("role", ("handle",), "") == "handle"
        create, destroy = entry.get("create", str), entry.get("destroy", str)
        yield model.ObjectType(name, entry.get("about", str), state, is_handle, create, destroy, entry.strings("twins"))


def bind_family(
    name: str, notes: Table, shared: Table, declared: Mapping[str, Declaration], known: Vocabulary
) -> model.Family:
    """`shared` holds the library's notes on arguments."""
    notes.allow(("heading", "title", "arguments", "objects", "routines"))
    routines: list[model.Routine] = []
    entries = notes.table("routines")
    for type_name in notes.table("objects"):
        routines += _life_cycle(type_name, notes, declared, known)
    for pattern in entries:
        declaration = _find(pattern, entries.where(pattern), declared)
        names = [param.name for param in declaration.params]
        entries.table(pattern).table("arguments").allow(names, f"{pattern} has no parameter")
        lineage = _lineage(pattern, entries)
        layers = [shared, notes.table("arguments"), *(entry.table("arguments") for entry in lineage)]
        routines.append(_routine(declaration, _merged(lineage, _ACTIONS), layers, known))
    used = {param.name for routine in routines for param in routine.declaration.params}
    notes.table("arguments").allow(used, "no routine here has the parameter")
    return model.Family(name, notes.get("heading", str, name.capitalize()), notes.get("title", str), tuple(routines))


def _find(pattern: str, origin: Location, declared: Mapping[str, Declaration]) -> Declaration:
    if pattern not in declared:
        raise SpecError(origin, f"no listing declares {pattern}")
    return declared[pattern]


def _history(entry: Table) -> model.History:
    return model.History(*(entry.get(key, str, "") for key in _HISTORY))


def _life_cycle(
    name: str, notes: Table, declared: Mapping[str, Declaration], known: Vocabulary
) -> Iterator[model.Routine]:
    """The Create and Destroy calls of an opaque type, unless they have notes of their own."""
    kind, entry = known.objects[name], notes.table("objects").table(name)
    steps = (
        ("create", 1, "out", "Create the {about}.", "call.create({name}, {state}())"),
        ("destroy", 0, "inout", "Free the {about}. One that was never created is left alone.", "call.destroy({name})"),
    )
    for key, pointers, direction, summary, action in steps:
        declaration = _find(entry.get(key, str), entry.where(key), declared)
        if declaration.pattern in notes.table("routines"):
            continue
        if [param.type for param in declaration.params] != [CType(kind.name, pointers)]:
            raise SpecError(entry.where(key), f"{declaration.pattern} must take one {CType(kind.name, pointers)}")
        slot = model.Argument(declaration.params[0], f"the {kind.about}", direction, model.Slot(kind))
        statement = Scope(frozenset([slot.name]), {}).statement(
            action.format(name=slot.name, state=kind.state), entry.origin
        )
        summary, result = summary.format(about=kind.about), _result(declaration, entry, known)
        behaviour = life_cycle(kind, key)
        yield model.Routine(declaration, summary, _history(entry), (slot,), statement, behaviour, result=result)


def _lineage(pattern: str, entries: Table) -> list[Table]:
    """A routine's entry, after those that it is `like`."""
    entry = entries.table(pattern)
    entry.allow(("like", "summary", "arguments", *_HISTORY, *_ACTIONS, *_SHARING, *KEYS))
    if "like" not in entry:
        return [entry]
    parent, order = entry.get("like", str), list(entries)
    if parent not in order[: order.index(pattern)]:
        raise SpecError(entry.where("like"), f"like must name an earlier routine of this file, got {parent!r}")
    return [*_lineage(parent, entries), entry]


def _merged(layers: list[Table], exclusive: tuple[str, ...]) -> Table:
    merged = layers[0]
    for layer in layers[1:]:
        merged = layer.over(merged, exclusive)
    return merged


def _scope(declaration: Declaration, known: Vocabulary) -> Scope:
    constants: dict[str, int | None] = dict(known.constants)
    for param in declaration.params:
        if param.type.base in known.enums:
            for name, value in known.enums[param.type.base].short_names.items():
                constants[name] = value if constants.get(name, value) == value else None
    return Scope(frozenset(python_name(param.name) for param in declaration.params), constants)


def _routine(declaration: Declaration, entry: Table, layers: list[Table], known: Vocabulary) -> model.Routine:
    scope = _scope(declaration, known)
    bound: dict[str, model.Argument] = {}
    for param in declaration.params:
        if noted := [layer.table(param.name) for layer in layers if param.name in layer]:
            bound[param.name] = bind_argument(param, _merged(noted, SHAPES), scope, known)
    shapes = {each.name: getattr(each.kind, "member", each.kind) for each in bound.values()}
    leading = {shape.ld: name for name, shape in shapes.items() if isinstance(shape, model.Matrix)}
    for param in declaration.params:
        if param.name not in bound:
            if param.name not in leading:
                raise SpecError(entry.origin, f"{declaration.pattern} has no notes on {param.name}")
            about = f"the leading dimension of {leading[param.name]}"
            bound[param.name] = model.Argument(param, about, "in", model.Integer())
    arguments = tuple(bound[param.name] for param in declaration.params)
    result = _result(declaration, entry, known)
    returns = None if result or str(declaration.result) == "magma_int_t" else _returned_enum(declaration, known)
    action = _action(entry, arguments, bool(returns) or result in ("int", "str"), scope)
    summary, sharing = entry.get("summary", str).strip(), _sharing(entry, arguments)
    behaviour = bind_behaviour(entry, arguments, action)
    return model.Routine(declaration, summary, _history(entry), arguments, action, behaviour, returns, sharing, result)


def _result(declaration: Declaration, entry: Table, known: Vocabulary) -> str:
    """An int is a status unless the routine `gives` it."""
    spelt = str(declaration.result)
    plain = _PLAIN_RESULTS.get(spelt, "")
    return spelt if spelt in known.other_statuses else "" if plain == "int" and "gives" not in entry else plain


def _returned_enum(declaration: Declaration, known: Vocabulary) -> Enum | None:
    if declaration.result is None or declaration.result.base == known.status.name:
        return None
    if str(declaration.result) not in known.enums:
        raise SpecError(declaration.origin, f"no conversion for the result {declaration.result}")
    return known.enums[declaration.result.base]


def _action(entry: Table, arguments: tuple[model.Argument, ...], returns: bool, scope: Scope) -> Expression:
    if sum(key in entry for key in _ACTIONS) != 1:
        raise SpecError(entry.origin, "needs either runs or gives")
    if "runs" in entry:
        return scope.statement(entry.get("runs", str), entry.where("runs"))
    value = scope.expression(entry.get("gives", str), entry.where("gives")).text
    outputs = [each.name for each in arguments if isinstance(each.kind, model.Cell) and each.direction == "out"]
    if len(outputs) + returns != 1:
        raise SpecError(entry.where("gives"), "gives needs exactly one output")
    text = f"call.returned = {value}" if returns else f"call.put({outputs[0]}, {value})"
    return scope.statement(text, entry.where("gives"))


def _sharing(entry: Table, arguments: tuple[model.Argument, ...]) -> model.Sharing | None:
    keys = [key for key in _SHARING if key in entry]
    if not keys:
        return None
    first, second = entry.strings(keys[0], 2)
    arrays = {each.name for each in arguments if isinstance(each.kind, model.Vector | model.Matrix | model.Batch)}
    if len(keys) > 1 or not {first, second} <= arrays:
        raise SpecError(entry.where(keys[0]), "one of in_place and may_overlap may name two array parameters")
    return model.Sharing(first, second, anyhow=keys[0] == "may_overlap")
