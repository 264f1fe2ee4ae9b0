"""Redraws the charts and tables of docs/performance.md and the README from benchmarks/results/.

That folder has a <backend>.json for each backend, and limiters.toml, which says what holds a row back.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import chart, records, tables

RESULTS = Path(__file__).with_name("results")
ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = (DOCS / "performance.md", ROOT / "README.md")
MARKED = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def redraw(text: str, results: Path = RESULTS) -> str:
    def drawn(name: str) -> str:
        return tables.headline(results) if name == "headline" else tables.section(results / f"{name}.json")

    return MARKED.sub(lambda match: f"{match[1]}\n{drawn(match[2])}\n{match[3]}", text)


def stale(pages: Sequence[Path] = PAGES, docs: Path = DOCS, results: Path = RESULTS) -> dict[Path, str]:
    """The pages, and the charts under `docs`, that do not show the results, each with its right text."""
    wanted = {path: redraw(path.read_text(), results) for path in pages}
    for record in map(records.load, sorted(results.glob("*.json"))):
        if charted := tables.charted(tables.by_row(record)):
            wanted[docs / tables.chart_name(record.backend)] = chart.draw(charted)
    return {path: text for path, text in wanted.items() if not path.exists() or path.read_text() != text}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.page", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is out of date")
    check = parser.parse_args().check
    try:
        files = stale()
    except ValueError as error:
        sys.exit(str(error))
    if check and files:
        sys.exit(f"out of date: {', '.join(map(str, files))}; run python -m benchmarks.page")
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
