"""The suite tells a faulty library from a sound one."""

import os
import subprocess

import pytest

from tests.conformance.corpus import scenarios
from tests.conformance.table import Table, verdicts
from tests.conformance.worker import Worker

FAULTY = """
#include <stdlib.h>
int cusparseCreate(void** handle) { return !(*handle = malloc(1)); }
int cusparseDestroy(void* handle) { free(handle); return 0; }
int cusparseDaxpyi(void* handle, int n, const double* alpha, const double* x, const int* at, double* y, int base) {
    for (int i = 0; i < n; i++) y[at[i] - base] += *alpha * x[i];
    return 0;
}
int cusparseSaxpyi(void) { return 0; }
int cusparseCaxpyi(void) { abort(); }
"""


@pytest.fixture
def worker(tmp_path):
    library = tmp_path / "faulty.so"
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-o", library, "-xc", "-"]
    subprocess.run(command, input=FAULTY, text=True, check=True)
    worker = Worker("cpu", [str(library)])
    yield worker
    worker.stop()


def test_the_table_shows_each_kind_of_fault(worker):
    cases, table = {case["name"]: case for case in scenarios("level1")["axpyi"]}, Table()
    for letter in "CSZD":  # the crash first, which the others must survive
        case = cases[f"level1/axpyi/{letter}/{2 * (letter == 'S')}"]  # the first of S has an alpha of 0
        table.add("faulty", [(*verdict, 1) for verdict in verdicts(case, worker.run(case))])
    assert "| `cusparse<t>axpyi` |  |  | FAIL 1 | pass 1 | crash 1 | absent |" in table.markdown()


def test_a_library_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(OSError, match=r"missing\.so"):
        Worker("cpu", [str(tmp_path / "missing.so")]).run({})
