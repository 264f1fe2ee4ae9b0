"""Judges results against their bars, and words them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks.contests import Row
from benchmarks.records import Failure, Record, Result

ORDER = "DSZC"
WORST_ALLOWED = 0.9  # times the lesser of 1 and the bar


@dataclass(frozen=True)
class Summary:
    row: Row
    precision: str
    bar: float
    results: list[Result]
    failures: list[Failure]

    @property
    def mean(self) -> float:
        return geometric_mean(each.ratio for each in self.results)

    @property
    def worst(self) -> Result:
        return min(self.results, key=lambda each: each.ratio)

    @property
    def rival_ratios(self) -> dict[str, float]:
        """By workload, for those that the rival ran."""
        return {each.workload: each.rival_ratio for each in self.results if each.rival_ratio}

    @property
    def rival_mean(self) -> float | None:
        return geometric_mean(self.rival_ratios.values()) if self.rival_ratios else None

    @property
    def verdict(self) -> str:
        if self.failures or self.mean < self.bar or self.worst.ratio < WORST_ALLOWED * min(1, self.bar):
            return "FAIL"
        return "pass" if len(self.results) == len(self.row.workloads) else "partial"

    def __str__(self) -> str:
        figures = "no results"
        if self.results:
            figures = f"mean {self.mean:6.2f}  worst {self.worst.ratio:6.2f} {self.worst.workload}"
        errors = f"  ({len(self.failures)} did not run or were wrong)" if self.failures else ""
        rival = f"  rival {self.rival_mean:.2f}" if self.rival_mean else ""
        return f"{self.row.name:16} {self.precision}  {figures:46} bar {self.bar:<5g} {self.verdict}{rival}{errors}"


def summaries(record: Record, rows: Iterable[Row]) -> Iterator[Summary]:
    """One for each row and precision that the record has. Other precisions than D must reach 1, or a lower bar."""
    for row in rows:
        for precision in ORDER:
            keys = [(row.name, workload, precision) for workload in row.workloads]
            results = [each for key in keys for each in record.results if each.key == key]
            failures = [each for each in record.failures if each.key in keys]
            if results or failures:
                bar = row.targets[record.backend].bar
                yield Summary(row, precision, bar if precision == "D" else min(1, bar), results, failures)


def figure(value: float) -> str:
    """To three digits."""
    return f"{value:.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def line(outcome: Result | Failure) -> str:
    head = f"{outcome.row:16} {outcome.precision} {outcome.workload:20}"
    if isinstance(outcome, Failure):
        return f"{head} FAILED {outcome.error}"
    times = f"ours {outcome.ours_ms:8.4g} peer {outcome.peer_ms:8.4g} ms"
    rival = f"  rival {outcome.rival_ms:8.4g} ms, ratio {outcome.rival_ratio:5.2f}" if outcome.rival_ms else ""
    return f"{head} {times}  ratio {outcome.ratio:6.2f} {outcome.ours_ms / outcome.floor_ms:7.1f}x floor{rival}"
