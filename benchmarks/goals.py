"""Where each GPU row is heading, beyond its bar. A goal is judged in double precision, by a geometric mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks.report import Summary, figure
from benchmarks.workloads import GRIDS


@dataclass(frozen=True)
class Goal:
    value: float
    of_floor: bool = False  # the most that the time may be, in floors; else the least ratio
    only: Sequence[str] = ()  # of the workloads
    scope: str = ""  # those, in words

    def measure(self, summary: Summary) -> float | None:
        """None if a workload that counts is missing."""
        wanted = self.only or summary.row.workloads
        counted = [each for each in summary.results if each.workload in wanted]
        if len(counted) < len(wanted):
            return None
        return geometric_mean(each.ours_ms / each.floor_ms if self.of_floor else each.ratio for each in counted)

    def is_met(self, summary: Summary) -> bool:
        found = self.measure(summary)
        return found is not None and (found <= self.value if self.of_floor else found >= self.value)

    def describe(self, summary: Summary) -> str:
        found = self.measure(summary)
        notes = [f"at {figure(found)}"] if found and (self.of_floor or self.only) else []
        notes += ["**met**"] * self.is_met(summary)
        return ", ".join([f"{self.value:g}{'x floor' * self.of_floor} {self.scope}".rstrip(), *notes])


_STENCILS = tuple(GRIDS), "on stencils"
_SMALL_ORDERS = [f"{n}/{routine}" for n in (64, 256) for routine in ("getrf", "getrs")]

GOALS = {
    "csrmv": Goal(1.15, True, *_STENCILS),
    "csrmv_t": Goal(1.5),
    "csrmm": Goal(1.5, True, *_STENCILS),
    "csrsv2_analysis": Goal(3),
    "csrsv2_solve": Goal(4),
    "factor_analysis": Goal(25),
    "factor": Goal(4),
    "pcg": Goal(4),
    "csr2csc": Goal(3),
    "sort": Goal(3),
    "dense2csr": Goal(1.2, True),
    "csrgemm": Goal(5),
    "csrgeam": Goal(2, True),
    "bsrmv": Goal(1.15, True),
    "block_solve": Goal(3),
    "hybmv": Goal(1.1, True),
    "gtsv": Goal(5),
    "gtsv_batch": Goal(1.2, True),
    "getrf_small": Goal(1.3, True),
    "getrf_medium": Goal(5),
    "getri": Goal(5),
    "gels": Goal(8),
    "getrf": Goal(2, False, _SMALL_ORDERS, "up to n = 256"),
    "gemv": Goal(1.1, True),
    "stream": Goal(0.95),
    "rf_refactor": Goal(10),
    "rf_solve": Goal(3),
    "rf_batch": Goal(5, True),
}

# The rows whose peer is not the vendor's routine for the same job, which the overall mean leaves out.
UNLIKE = ("call", "c_call", "startup", "stream", "rf_batch")
