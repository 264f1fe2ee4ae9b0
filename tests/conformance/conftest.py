from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from tests.conformance import drivers
from tests.conformance.table import Table, verdicts
from tests.conformance.worker import Worker

TABLE = Table()


def pytest_addoption(parser):
    add = parser.getgroup("conformance").addoption
    add("--library", action="append", default=[], metavar="FILE", help="test a C library instead; may be repeated")
    add("--spec-errors", action="store_true", help="hold --library to sdcz's argument checks, beyond the vendor's")
    add("--table", type=Path, metavar="FILE", help="where the results go (default: build/conformance.md)")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if "conform" not in item.fixturenames:
            return False
        spaces = set(config.getoption("backend") or ["cpu"]) - {"emulated"}
        derived = "pattern" in item.fixturenames
        return item.callspec.params["backend"] in spaces and (config.option.spec_errors or not derived)

    if config.getoption("library", None):
        config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
        items[:] = filter(wanted, items)


@pytest.fixture(scope="session")
def workers():
    started = {}
    yield started
    for worker in started.values():
        worker.stop()


@pytest.fixture
def conform(backend, workers, request):
    """Runs cases against the implementation under test, and fails on any departure."""
    paths = request.config.getoption("library", None)
    if paths:
        run = workers.setdefault(backend.space, Worker(backend.space, paths)).run
    else:
        run = partial(drivers.run, drivers.Python(backend))

    def check(cases):
        counts, problems, ran = Counter(), [], False
        for case in cases:
            if paths and case.get("needs_lengths"):
                continue  # C has only addresses
            ending = run(case)
            counts.update(verdicts(case, ending))
            ran |= not ending or ending[1] != "absent"
            if ending and ending[1] != "absent":
                problems.append(f"{case['name']}: {case['steps'][ending[0]].get('call', 'set-up')} {ending[2]}")
        title = f"{', '.join(Path(path).name for path in paths or ['sdcz'])} on {backend.name}"
        request.node.user_properties.append(("conformance", (title, [(*key, n) for key, n in counts.items()])))
        assert not problems, "\n".join(problems)
        if not ran:
            pytest.skip("the library does not export these routines")

    return check


def pytest_runtest_logreport(report):
    for name, value in report.user_properties if report.when == "call" else ():
        if name == "conformance":
            TABLE.add(*value)


def pytest_terminal_summary(terminalreporter, config):
    if TABLE.cells and not hasattr(config, "workerinput"):
        path = config.getoption("table", None) or config.rootpath / "build" / "conformance.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(TABLE.markdown())
        terminalreporter.write_line(f"The conformance table is in {path}")
