"""A progress bar on stderr."""

import shutil
import sys
import time


class Progress:
    """Redraws one line on a terminal. Elsewhere, as in a CI log, it writes a line for each tenth of the work."""

    def __init__(self, unit: str) -> None:
        self._unit, self._start, self._tenths, self._open = unit, time.monotonic(), 0, False

    def __call__(self, done: int, total: int) -> None:
        share = done / total if total else 1
        counts = f"{done}/{total} {self._unit}, {time.monotonic() - self._start:.0f} s"
        if sys.stderr.isatty():
            width = max(0, min(40, shutil.get_terminal_size().columns - len(counts) - 4))
            print(f"\r[{'#' * int(share * width):{width}}] {counts}", end="", file=sys.stderr, flush=True)
            self._open = True
        elif int(share * 10) > self._tenths:
            self._tenths = int(share * 10)
            print(counts, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._open:
            print(file=sys.stderr)
