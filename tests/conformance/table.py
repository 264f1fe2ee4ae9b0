"""The table of routine by precision by result."""

from collections import Counter, defaultdict

from tests.conformance.names import NAMES, precision_of

COLUMNS = {"": "Untyped", "H": "H", "S": "S", "D": "D", "C": "C", "Z": "Z"}


def verdicts(case, ending):
    """(routine, precision, verdict) for each call that was made, or for the one that is absent."""
    stop, verdict, _ = ending or (len(case["steps"]), None, None)
    for at, step in enumerate(case["steps"][: stop + 1]):
        if "call" in step and (at == stop or verdict != "absent"):
            pattern = NAMES[step["call"]].routine.declaration.pattern
            yield pattern, precision_of(step), verdict if at == stop else "pass"


class Table:
    def __init__(self):
        self.cells = defaultdict(lambda: defaultdict(Counter))

    def add(self, title, counts):
        for routine, precision, verdict, count in counts:
            self.cells[title][routine, precision][verdict] += count

    def markdown(self):
        lines = ["# Conformance", "", "A cell counts calls. It is empty where no case reached one.", ""]
        for title, cells in sorted(self.cells.items()):
            head = ["Routine", *COLUMNS.values()]
            rows = [
                [f"`{routine}`", *(_cell(cells.get((routine, letter), {})) for letter in COLUMNS)]
                for routine in sorted({routine for routine, _ in cells})
            ]
            lines += [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows]), ""]
        return "\n".join(lines)


def _cell(counts):
    present = [f"{verdict} {counts[verdict]}" for verdict in ("FAIL", "crash", "pass") if verdict in counts]
    return ", ".join(present) or ("absent" if counts else "")
