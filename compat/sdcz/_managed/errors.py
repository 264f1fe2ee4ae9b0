"""How the C# classes report a status."""

from collections.abc import Callable
from enum import IntEnum

from sdcz._core.errors import Error
from sdcz._core.settings import last_error
from sdcz._generated.cusparse_types import cusparseStatus


class CudaSparseException(Error):
    """Raised for any status but Success. Takes any of a status, a message and an inner exception, in that order."""

    __module__ = "sdcz.managedcuda"

    def __init__(self, *arguments: int | str | BaseException | None) -> None:
        rest = list(arguments)
        code = rest.pop(0) if rest and isinstance(rest[0], int) else None
        text = rest.pop(0) if rest and isinstance(rest[0], str) else None
        inner = rest.pop(0) if rest else None
        if rest or isinstance(inner, int | str):
            raise TypeError("CudaSparseException takes any of a status, a message and an exception, in that order")
        status = cusparseStatus(code if isinstance(code, int) else 0)
        super().__init__(str(text or ("" if code is None else status.name)), status)
        self.__cause__ = inner

    @property
    def CudaSparseError(self) -> cusparseStatus:
        """The status of the call that failed."""
        return cusparseStatus(self.status)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.status, str(self))


def checked(function: Callable[..., IntEnum], *arguments: object) -> IntEnum:
    """Call a C name and return its result, or raise for its error."""
    try:
        result = function(*arguments)
    except Error as error:
        raise CudaSparseException(error.status, str(error)) from None
    if (message := last_error()) is not None:
        raise CudaSparseException(result, message)
    return result
