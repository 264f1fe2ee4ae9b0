"""Runs rows at sizes between and beyond their workloads. Exits with 1 if a case fails or grows too fast."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import sdcz
from benchmarks import runs
from benchmarks.__main__ import open_machine
from benchmarks.machines import Machine
from benchmarks.records import Result
from benchmarks.report import WORST_ALLOWED
from benchmarks.rows import rows_of

MOST_GROWTH = 12  # of time and of memory, with ten times the work


@dataclass(frozen=True)
class Sweep:
    rows: Sequence[str]  # "factor/ilu0" for one variant of a row
    workloads: Sequence[str]
    grows: bool = False  # each workload is about ten times the one before


PRODUCTS = ("csrmv", "csrmv_t", "csrmm", "hybmv", "csr2csc", "csrgeam")
SWEEPS = {
    "orders": Sweep(("getrf_small", "getri"), [f"{n}x{min(20_000_000 // n**2, 1_000_000)}" for n in range(1, 65)]),
    "lengths": Sweep(PRODUCTS, [f"band:{n}" for n in (1, 2, 3, 5, 10, 17, 33, 100, 300, 1000, 3000, 10_000)]),
    "sizes": Sweep(
        (*PRODUCTS, "csrgemm", "csrsv2_analysis", "csrsv2_solve", "factor/ilu0"),
        [f"cube:{side}" for side in (5, 11, 24, 52, 113, 243)],  # 1,000 to 100M nonzeros
        grows=True,
    ),
}


@dataclass(frozen=True)
class Point:
    result: Result
    peak_bytes: int


def growth(small: Point, large: Point) -> tuple[float, float]:
    """Of time and of memory, scaled to exactly ten times the compulsory bytes."""
    scale = 10 * small.result.floor_ms / large.result.floor_ms
    memory = large.peak_bytes / small.peak_bytes if small.peak_bytes else 0
    return scale * large.result.ours_ms / small.result.ours_ms, scale * memory


def _points(machine: Machine, sweep: Sweep, precision: str) -> Iterator[Point | None]:
    known = rows_of(machine.backend)
    for workload in sweep.workloads:
        machine.cache.clear()
        for name, slash, variant in (each.partition("/") for each in sweep.rows):
            if name in known:
                row = replace(known[name], workloads=[workload + slash + variant])
                if sweep.grows:
                    machine.peak_bytes()
                outcome = runs.run_case(machine, row, row.workloads[0], precision)
                peak = machine.peak_bytes() if sweep.grows else 0
                yield Point(outcome, peak) if isinstance(outcome, Result) else None


def run(machine: Machine, sweep: Sweep, precision: str) -> bool:
    """Print each case, then a summary of each row. True if all is well."""
    outcomes = list(_points(machine, sweep, precision))
    sound, points = None not in outcomes, [each for each in outcomes if each]
    for name in dict.fromkeys(point.result.row for point in points):
        own = [point for point in points if point.result.row == name]
        ratios = [point.result.ratio for point in own]
        lost = [point.result.workload for point in own if point.result.ratio < WORST_ALLOWED]
        text = f"{name:16} ratios {min(ratios):.2f} to {max(ratios):.2f}; loses {', '.join(lost) or 'none'}"
        if sweep.grows and len(own) > 1:
            # Memory is judged on the last step alone, since small problems need no scratch at all.
            time, memory = max(growth(*pair)[0] for pair in pairwise(own)), growth(*own[-2:])[1]
            text += f"; tenfold work takes at most {time:.1f} times the time and {memory:.1f} the memory"
            sound &= max(time, memory) <= MOST_GROWTH
        print(text, flush=True)
    return sound


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweeps", description=__doc__)
    parser.add_argument("sweeps", nargs="*", metavar="sweep", help=f"of {', '.join(SWEEPS)} (default: all)")
    parser.add_argument("--backend", choices=["cuda", "cpu"], help="default: sdcz's own choice")
    parser.add_argument("--precision", type=str.upper, choices="SDCZ", default="D")
    args = parser.parse_intermixed_args(argv)
    if unknown := set(args.sweeps) - set(SWEEPS):
        parser.error(f"there is no sweep {', '.join(sorted(unknown))}; there are {', '.join(SWEEPS)}")
    try:
        machine = open_machine(args.backend or sdcz.get_backend(), Path())
    except (ImportError, RuntimeError, sdcz.Error) as error:
        parser.error(str(error))
    sound = [run(machine, SWEEPS[name], args.precision) for name in args.sweeps or SWEEPS]
    return int(not all(sound))


if __name__ == "__main__":
    sys.exit(main())
