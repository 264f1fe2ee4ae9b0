"""What the generated modules say about their routines, in the form that conversion and checks read."""

from sdcz._core.elements cimport real_element, value_element

from sdcz._core.errors import Fault

cdef str LETTERS = "SDCZH"  # in the order of Precision
cdef dict CONVERSIONS = {
    "integer": INTEGER,
    "choice": CHOICE,
    "stream": STREAM,
    "handle": HANDLE,
    "object": OBJECT,
    "cell": CELL,
    "host cell": HOST_CELL,
    "vector": VECTOR,
    "matrix": MATRIX,
    "workspace": WORKSPACE,
    "loan": LOAN,
}
cdef dict TYPINGS = {"T": VALUE, "R": REAL, "any": UNTYPED, "tagged": TAGGED}


cdef class Library:
    """One vendor's statuses by outcome, its enums and opaque types, and the routines defined so far.

    If it `copies_host_arrays`, its routines take them beside a device's.
    """

    def __init__(self, dict statuses, list types, *, bint copies_host_arrays=False) -> None:
        self.success, self.copies_host_arrays = statuses["success"], copies_host_arrays
        self.statuses = {fault: statuses[fault.name.lower()] for fault in Fault if fault.name.lower() in statuses}
        self.types = {spellings[0].__name__: spellings for spellings in types}
        self.routines = {}


cdef class Parameter:
    """`detail` is the name of one of the library's types, T, R, "any", "tagged", or a NumPy type code ("i4")."""

    def __init__(self, Library library, str name, str conversion, str detail, str direction) -> None:
        self.name, self.conversion = name, CONVERSIONS[conversion]
        self.reads, self.writes = direction != "out", direction != "in"
        self.types = library.types.get(detail, ())
        self.typing = TYPINGS.get(detail, FIXED)
        if self.typing == FIXED:
            code = "i4" if self.types else detail
            self.fixed = Element(ord(code[0]), int(code[1:]))
        if self.conversion == CHOICE:
            self.members = frozenset(map(int, self.types[0]))

    cdef Element element(self, Precision precision) noexcept:
        if self.typing == VALUE:
            return value_element(precision)
        if self.typing == REAL:
            return real_element(precision)
        return Element(c'u', 1) if self.typing == UNTYPED else self.fixed


cdef class Routine:
    """One checked body, for all precisions and every spelling."""


cdef Routine define(Library library, str pattern, str precisions, Body body, str returns, tuple parameters):
    if len(parameters) > MAX_ARGUMENTS:
        raise ValueError(f"{pattern} has more than {MAX_ARGUMENTS} parameters")
    cdef Routine routine = Routine()
    routine.library, routine.precisions, routine.body = library, precisions, body
    routine.returns = library.types[returns][0] if returns else None
    routine.parameters = tuple([Parameter(library, *facts) for facts in parameters])
    library.routines[pattern] = routine
    return routine


cdef str letter_of(int precision):
    return LETTERS[precision]


cdef class Spelling:
    """One name of a routine. `labels` name its arguments in messages, and `exception` is raised for any error."""

    def __init__(self, Routine routine not None, str name, str letter, tuple labels=None, exception=None) -> None:
        self.routine, self.name, self.labels, self.exception = routine, name, labels, exception
        self.precision = LETTERS.index(letter) if letter or not routine.precisions else INFERRED

    cdef str label(self, int position):
        if self.labels is not None:
            return self.labels[position]
        return f"{(<Parameter>self.routine.parameters[position]).name} (argument {position + 1})"
