"""What a primitive raises, besides MemoryError. The layers above turn these into statuses."""

from collections.abc import Iterator
from contextlib import contextmanager


class BadData(Exception):
    """The contents of an array break a rule.

    Primitives know no argument names, so `address` says which array it is. `rule` continues a sentence that starts
    with that array's name: "holds 12 in row 3, outside 0..9".
    """

    def __init__(self, address: int, rule: str) -> None:
        super().__init__(address, rule)
        self.address = address
        self.rule = rule


class DeviceError(Exception):
    """The driver or the kernel compiler failed, or the call cannot run on its stream."""


class Unavailable(DeviceError):
    """The CUDA backend cannot start; the message says why."""


@contextmanager
def numpy_work() -> Iterator[None]:
    """Raise MemoryError where NumPy has no memory for an iterator, and so fails without saying why.

    With no memory for an implicit cast it crashes instead. So give operands one type, and use `take` and `put` with
    int32 indices.
    """
    try:
        yield
    except SystemError as error:
        if "without" not in str(error):  # "... setting an exception", or "... exception set"
            raise
        raise MemoryError("NumPy cannot allocate an iterator") from error
