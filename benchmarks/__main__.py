"""Times sdcz against its peers. Exits with 1 if a row misses its bar or cannot run."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import sdcz
from benchmarks import records, report, runs
from benchmarks.contests import Row
from benchmarks.machines import Machine
from benchmarks.precisions import PRECISIONS
from benchmarks.rows import rows_of


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="row", help="default: all that the backend has")
    parser.add_argument("--backend", choices=["cuda", "cpu"], help="default: sdcz's own choice")
    folder = os.environ.get("SDCZ_MATRICES", "matrices")
    parser.add_argument("--matrices", type=Path, metavar="DIR", default=folder, help="default: SDCZ_MATRICES")
    parser.add_argument("--json", type=Path, metavar="FILE", help="updated case by case if it is from the same device")
    parser.add_argument("--precisions", type=str.upper, default="SDZ", help="letters of SDCZ (default: SDZ)")
    parser.add_argument("--workloads", type=lambda text: text.split(","), default=[], metavar="A,B", help="only these")
    return parser


def _select(args: argparse.Namespace, backend: str) -> list[Row]:
    known = rows_of(backend)
    if unknown := [name for name in args.rows if name not in known]:
        raise ValueError(f"{backend} has no row {', '.join(unknown)}; it has {', '.join(known)}")
    rows = [known[name] for name in dict.fromkeys(args.rows or known)]
    if unknown := [name for name in args.workloads if not any(runs.chosen(row, [name]) for row in rows)]:
        raise ValueError(f"--workloads: these rows have no {', '.join(unknown)}")
    if not args.precisions or set(args.precisions) - set(PRECISIONS):
        raise ValueError(f"--precisions takes letters of SDCZ, got {args.precisions!r}")
    return rows


def open_machine(backend: str, matrices: Path) -> Machine:
    sdcz.set_backend(backend)
    if backend == "cpu":
        return Machine(matrices)
    from benchmarks.devices import Device  # which imports CuPy

    return Device(matrices)


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    try:
        backend = args.backend or sdcz.get_backend()
        rows = _select(args, backend)
        machine = open_machine(backend, args.matrices)
    except (ValueError, ImportError, RuntimeError, sdcz.Error) as error:
        parser.error(str(error))
    this_run = records.Record(backend, machine.name, records.current_commit())
    stored = records.resume(args.json, this_run) if args.json else None
    print(f"{machine.name}: copies at {machine.bytes_per_ms / 1e6:.0f} GB/s; commit {this_run.commit[:10]}", flush=True)
    for outcome in runs.run(machine, rows, args.precisions, args.workloads):
        this_run.add(outcome)
        if stored:
            stored.add(outcome)
            stored.save(args.json)
    summaries = list(report.summaries(this_run, rows))
    print("", *summaries, sep="\n")
    return int(any(summary.verdict == "FAIL" for summary in summaries))


if __name__ == "__main__":
    sys.exit(main())
