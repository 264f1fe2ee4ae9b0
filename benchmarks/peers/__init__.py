"""The libraries that sdcz is measured against."""

from collections.abc import Callable
from typing import Any

from benchmarks.contests import Side


def returning(compute: Callable[[], Any], check: Callable[[Any], object]) -> Side:
    """A side that allocates and returns its result, as SciPy does."""
    latest: list[Any] = []

    def run() -> None:
        latest.clear()  # lets the allocator reuse the memory, as in a loop that drops its results
        latest.append(compute())

    return Side(run, lambda: check(latest[0]))
