from collections.abc import Callable
from enum import IntEnum

from sdcz._core.signatures import Routine

class Method:
    def __init__(
        self,
        routine: Routine,
        name: str,
        letter: str,
        labels: tuple[str, ...],
        exception: Callable[[IntEnum, str], Exception],
    ) -> None: ...
    def __call__(self, *given: object) -> IntEnum: ...

def length_of(array: object, label: str) -> int: ...
