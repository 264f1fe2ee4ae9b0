"""A record of results as Markdown."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks import records, report
from benchmarks.goals import GOALS, UNLIKE
from benchmarks.report import figure
from benchmarks.rows import rows_of

SHOWN = "DSZ"
HEADLINE = {
    "csrmv": "Matrix times vector",
    "csrsv2_solve": "Triangular solve",
    "factor": "ILU0 and IC0",
    "pcg": "A whole IC0-CG solve",
    "csrgemm": "Matrix times matrix",
    "gtsv": "Tridiagonal solve",
    "getrf_small": "Batched LU up to order 32",
    "rf_refactor": "Sparse LU refactorization",
}

ByPrecision = Mapping[str, report.Summary]


def markdown_table(head: Sequence[str], body: Iterable[Sequence[str]], figures: range = range(0)) -> str:
    rule = ["---:" if column in figures else "---" for column in range(len(head))]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [head, rule, *body])


def _cell(value: float | None) -> str:
    return figure(value) if value else ""


def by_row(record: records.Record) -> dict[str, dict[str, report.Summary]]:
    rows: dict[str, dict[str, report.Summary]] = {}
    for summary in report.summaries(record, rows_of(record.backend).values()):
        rows.setdefault(summary.row.name, {})[summary.precision] = summary
    return rows


def charted(rows: Mapping[str, ByPrecision]) -> list[report.Summary]:
    return [each["D"] for each in rows.values() if "D" in each and each["D"].results]


def chart_name(backend: str) -> str:
    return f"charts/{backend}.svg"


def _overview(backend: str, by_precision: ByPrecision) -> list[str]:
    row = next(iter(by_precision.values())).row
    means = [figure(each.mean) if (each := by_precision.get(letter)) and each.results else "" for letter in SHOWN]
    worst = min((x.ratio for each in by_precision.values() for x in each.results), default=0)
    short = [f"{letter} {each.verdict.lower()}" for letter, each in by_precision.items() if each.verdict != "pass"]
    target = row.targets[backend]
    figures = [f"{target.bar:g}", *means, figure(worst) if worst else ""]
    cells = [row.name, target.peer, *figures, ", ".join(short) or "pass"]
    if backend == "cuda":
        cells.append(GOALS[row.name].describe(by_precision["D"]) if row.name in GOALS and "D" in by_precision else "")
    return cells


def _overall(rows: Mapping[str, ByPrecision]) -> Iterator[str]:
    """Of the GPU."""
    if means := [each.mean for each in charted(rows) if each.row.name not in UNLIKE]:
        met = sum(GOALS[each.row.name].is_met(each) for each in charted(rows) if each.row.name in GOALS)
        yield (
            f"Over the {len(means)} GPU rows that set a routine against NVIDIA's, the geometric mean in double "
            f"precision is **{figure(geometric_mean(means))}**.\nOf {len(GOALS)} goals, {met} are met.\n"
        )


def _rivalry(backend: str, by_precision: ByPrecision) -> list[str]:
    row = next(iter(by_precision.values())).row
    means = [each.rival_mean if (each := by_precision.get(letter)) else None for letter in SHOWN]
    ratios = {
        f"{name} in {letter}": x for letter, each in by_precision.items() for name, x in each.rival_ratios.items()
    }
    if not ratios:
        return []
    worst = min(ratios, key=ratios.__getitem__)
    won = f"{sum(ratio >= 1 for ratio in ratios.values())} of {len(ratios)}"
    return [row.name, row.targets[backend].rival, *map(_cell, means), won, f"{figure(ratios[worst])}, {worst}"]


def _losses(by_precision: ByPrecision) -> Iterator[str]:
    for letter, summary in by_precision.items():
        lost = [f"{x.workload} {figure(x.ratio)}" for x in summary.results if x.ratio < min(1, summary.bar)]
        lost += [f"{each.workload} did not run or was wrong" for each in summary.failures]
        if summary.results and summary.mean < summary.bar:
            lost.insert(0, f"the mean is {figure(summary.mean)} for a bar of {summary.bar:g}")
        if lost:
            yield f"in {letter}, {', '.join(lost)}"


def limiters(backend: str, results: Path) -> dict[str, str]:
    path = results / "limiters.toml"
    notes: dict[str, str] = tomllib.loads(path.read_text()).get(backend, {}) if path.exists() else {}
    if unknown := notes.keys() - rows_of(backend).keys():
        raise ValueError(f"{path}: {backend} has no row {', '.join(sorted(unknown))}")
    return {name: " ".join(note.split()) for name, note in notes.items()}


def _shortfalls(rows: Mapping[str, ByPrecision], notes: Mapping[str, str]) -> Iterator[str]:
    for name, by_precision in rows.items():
        losses = "; ".join(_losses(by_precision))
        if losses or name in notes:
            yield f"- **{name}**{f' ({losses})' * bool(losses)}. {notes.get(name, '')}".rstrip() + "\n"


def _details(backend: str, by_precision: ByPrecision) -> str:
    row = next(iter(by_precision.values())).row
    found = {(each.workload, letter): each for letter, summary in by_precision.items() for each in summary.results}
    letters = [letter for letter in SHOWN if letter in by_precision]
    rivalled = [letter for letter in letters if by_precision[letter].rival_ratios]
    body = []
    for workload in row.workloads:
        double = found.get((workload, "D"))
        times = (double.ours_ms, double.peer_ms, double.ours_ms / double.floor_ms) if double else ()
        ratios = [figure(each.ratio) if (each := found.get((workload, letter))) else "" for letter in letters]
        ratios += [_cell(by_precision[letter].rival_ratios.get(workload)) for letter in rivalled]
        body.append([workload, *([figure(each) for each in times] or [""] * 3), *ratios])
    head = ["Workload", "sdcz, ms", "Peer, ms", "x floor", *(f"Ratio {letter}" for letter in letters)]
    head += [f"{row.targets[backend].rival} {letter}" for letter in rivalled]
    table = markdown_table(head, body, range(1, len(head)))
    return f"<details markdown>\n<summary>{row.name}</summary>\n\n{table}\n</details>\n"


def _parts(record: records.Record, notes: Mapping[str, str]) -> Iterator[str]:
    backend, rows = record.backend, by_row(record)
    commits = sorted({commit[:10] for commit in record.commits.values()})
    yield f"{record.device}, at commit{'s' * (len(commits) > 1)} {', '.join(commits)}.\n"
    if charted(rows):
        yield f"![The ratios of each row, as in the tables below]({chart_name(backend)})\n"
    yield "D, S and Z are geometric means of the ratios. Worst is the least ratio in any precision.\n"
    head = ["Row", "Peer", "Bar", *SHOWN, "Worst", "Result", *(["Goal"] if backend == "cuda" else [])]
    yield markdown_table(head, [_overview(backend, each) for each in rows.values()], range(2, 7))
    if backend == "cuda":
        yield from _overall(rows)
    if rivalries := [cells for each in rows.values() if (cells := _rivalry(backend, each))]:
        yield "Some rows also meet a rival, which sets no bar. These ratios are its time over sdcz's.\n"
        yield markdown_table(["Row", "Rival", *SHOWN, "Cases won", "Worst"], rivalries, range(2, 6))
    if shortfalls := "".join(_shortfalls(rows, notes)):
        yield from ("### Losses and limiters\n", shortfalls)
    yield "### By workload\n"
    yield f"Times are in double precision.{' A column named after a rival has its ratios.' if rivalries else ''}\n"
    yield from (_details(backend, each) for each in rows.values())


def section(path: Path) -> str:
    if not path.exists():
        return "No results are recorded.\n"
    record = records.load(path)
    return "\n".join(_parts(record, limiters(record.backend, path.parent)))


def headline(results: Path) -> str:
    """The main rows of both backends, in double precision."""
    found = {path.stem: records.load(path) for path in sorted(results.glob("*.json"), reverse=True)}
    if not found:
        return "No results are recorded.\n"
    rows = {backend: {each.row.name: each for each in charted(by_row(record))} for backend, record in found.items()}
    body = [[job, *(_against(backend, rows[backend].get(name)) for backend in found)] for name, job in HEADLINE.items()]
    table = markdown_table(["Job", *(record.device for record in found.values())], body)
    return "\n".join([table, *(_overall(by_row(found["cuda"])) if "cuda" in found else ())])


def _against(backend: str, summary: report.Summary | None) -> str:
    if summary is None:
        return ""
    worst = f", but {figure(summary.worst.ratio)} on {summary.worst.workload}" * (summary.worst.ratio < 1)
    return f"**{figure(summary.mean)}**{worst} ({summary.row.targets[backend].peer})"
