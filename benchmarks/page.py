"""Redraws the tables of docs/performance.md from benchmarks/results/<backend>.json."""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks import records, report
from benchmarks.rows import rows_of

RESULTS = Path(__file__).with_name("results")
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
MARKED = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
SHOWN = "DSZ"


def _table(head: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [head, ["---"] * len(head), *body])


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def _overview(backend: str, by_precision: dict[str, report.Summary]) -> list[str]:
    row = next(iter(by_precision.values())).row
    means = [_figure(each.mean) if (each := by_precision.get(letter)) and each.results else "" for letter in SHOWN]
    short = [f"{letter} {each.verdict.lower()}" for letter, each in by_precision.items() if each.verdict != "pass"]
    target = row.targets[backend]
    return [row.name, target.peer, f"{target.bar:g}", *means, ", ".join(short) or "pass"]


def _details(by_precision: dict[str, report.Summary]) -> Iterable[list[str]]:
    row = next(iter(by_precision.values())).row
    found = {(each.workload, letter): each for letter, summary in by_precision.items() for each in summary.results}
    for workload in row.workloads:
        double = found.get((workload, "D"))
        figures = (double.ours_ms, double.peer_ms, double.ours_ms / double.floor_ms) if double else ()
        ratios = [_figure(each.ratio) if (each := found.get((workload, letter))) else "" for letter in SHOWN]
        yield [row.name, workload, *([_figure(figure) for figure in figures] or [""] * 3), *ratios]


def section(path: Path) -> str:
    if not path.exists():
        return "No results are recorded.\n"
    record = records.load(path)
    rows: dict[str, dict[str, report.Summary]] = {}
    for summary in report.summaries(record, rows_of(record.backend).values()):
        rows.setdefault(summary.row.name, {})[summary.precision] = summary
    commits = sorted({commit[:10] for commit in record.commits.values()})
    overview = [_overview(record.backend, each) for each in rows.values()]
    details = [cells for each in rows.values() for cells in _details(each)]
    parts = [
        f"{record.device}, at commit{'s' * (len(commits) > 1)} {', '.join(commits)}. Geometric means of the ratios:\n",
        _table(["Row", "Peer", "Bar", *SHOWN, "Result"], overview),
        "By workload, with times in double precision:\n",
        _table(["Row", "Workload", "sdcz, ms", "Peer, ms", "x floor", *(f"Ratio {each}" for each in SHOWN)], details),
    ]
    return "\n".join(parts)


def redraw(text: str, results: Path = RESULTS) -> str:
    return MARKED.sub(lambda match: f"{match[1]}\n{section(results / f'{match[2]}.json')}\n{match[3]}", text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.page", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    check = parser.parse_args().check
    text = PAGE.read_text()
    if not check:
        PAGE.write_text(redraw(text))
    elif redraw(text) != text:
        sys.exit(f"{PAGE} is out of date: run python -m benchmarks.page")


if __name__ == "__main__":
    main()
