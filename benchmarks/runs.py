"""Runs rows, whatever goes wrong in some of them."""

import time
import traceback
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import sdcz
from benchmarks import report
from benchmarks.cases import Case
from benchmarks.contests import Row
from benchmarks.machines import Machine
from benchmarks.precisions import PRECISIONS
from benchmarks.records import Failure, Result
from benchmarks.timing import measure


def chosen(row: Row, workloads: Collection[str]) -> list[str]:
    """The row's workloads that a filter names in full or on one side of the slash; all, if it is empty."""
    return [name for name in row.workloads if not workloads or {name, *name.split("/")} & set(workloads)]


def run(
    machine: Machine, rows: Sequence[Row], precisions: str, workloads: Collection[str] = ()
) -> Iterator[Result | Failure]:
    """Print and yield each outcome as it comes."""
    for letter in sorted(set(precisions), key=report.ORDER.index):
        machine.cache.clear()
        for row in rows:
            for workload in chosen(row, workloads) if letter in row.precisions else ():
                yield run_case(machine, row, workload, letter)


def run_case(machine: Machine, row: Row, workload: str, letter: str) -> Result | Failure:
    start = time.perf_counter()
    outcome, note = _attempt(machine, row, workload, letter)
    print(f"{report.line(outcome)}  ({note}; {time.perf_counter() - start:.1f} s)", flush=True)
    return outcome


def _attempt(machine: Machine, row: Row, workload: str, letter: str) -> tuple[Result | Failure, str]:
    try:
        with sdcz.options(raises=True), Case(machine, workload, PRECISIONS[letter]) as case:
            timing = measure(machine, row.contest(case), with_rival=bool(row.targets[machine.backend].rival))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[-3:]
        places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
        return Failure(row.name, workload, letter, f"{type(error).__name__}: {error}"), places
    times = timing.ours_ms, timing.peer_ms, timing.floor_ms, timing.rival_ms
    return Result(row.name, workload, letter, *times), timing.note
