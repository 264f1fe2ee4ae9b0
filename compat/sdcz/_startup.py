"""Reports a mistake in the environment, which stops `import sdcz` before a program has its own handlers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reading_variables() -> Iterator[None]:
    """A bad variable raises ValueError. If nothing catches that, Python prints one line instead of a traceback."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith("SDCZ_"):
            _print_briefly(error)
        raise


def _print_briefly(mistake: BaseException) -> None:
    usual = sys.excepthook
    sys.excepthook = lambda kind, error, traceback: (
        print(f"sdcz: {error}", file=sys.stderr) if error is mistake else usual(kind, error, traceback)
    )
