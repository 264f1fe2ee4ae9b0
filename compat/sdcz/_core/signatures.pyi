from enum import IntEnum

class Routine: ...

class Library:
    routines: dict[str, Routine]
    def __init__(self, statuses: dict[str, IntEnum], types: list[tuple[type, ...]]) -> None: ...
