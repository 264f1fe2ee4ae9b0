from enum import IntEnum

class Routine: ...

class Library:
    routines: dict[str, Routine]
    def __init__(
        self, statuses: dict[str, IntEnum], types: list[tuple[type, ...]], *, copies_host_arrays: bool = False
    ) -> None: ...
