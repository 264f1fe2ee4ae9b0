"""Triangular solves, with the lower triangle of the whole matrix and its stored diagonal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import scipy.sparse
from scipy.sparse.linalg import spsolve_triangular

from benchmarks import checks
from benchmarks.analyses import Analysed, OurAnalysis, timing_analysis, timing_use
from benchmarks.cases import Case
from benchmarks.contests import Array, Contest, Row, Side, Target
from benchmarks.peers import cusparse as vendor
from benchmarks.peers import mkl, returning
from benchmarks.workloads import SOLVABLE
from sdcz.cusparse import CUSPARSE_OPERATION_NON_TRANSPOSE as PLAIN
from sdcz.cusparse import CUSPARSE_SOLVE_POLICY_USE_LEVEL as USE_LEVEL


def _ours(case: Case, b: Array, x: Array) -> Analysed:
    a = case.matrix
    sizes, matrix = (PLAIN, a.rows, a.nnz), (case.descr, *a.arrays)
    return OurAnalysis(
        case,
        "csrsv2",
        (*sizes, *matrix),
        lambda info, buffer: case.ours("cusparse<t>csrsv2_solve", *sizes, 1.0, *matrix, info, b, x, USE_LEVEL, buffer),
    )


def _scipy(case: Case, layout: str, b: Array, check: Callable[[Array], None]) -> Side:
    lower: Any = scipy.sparse.tril(case.matrix.on_host(case.machine)).asformat(layout)
    return returning(partial(spsolve_triangular, lower, b, overwrite_A=True), check)


def csrsv2(case: Case, timed: Callable[..., Side]) -> Contest:
    a = case.matrix
    b, x = case.random(a.rows), case.empty(a.rows)

    def check(solution: Array = x) -> None:
        checks.product(case, a, solution, b, lower=True)

    peers: dict[str, Callable[[], Side]]
    if case.on_gpu:
        peers = {"SpSV": lambda: timed(vendor.Solve(vendor.Cusparse(case), PLAIN, a, b, x), check)}
    else:
        peers = {layout: partial(_scipy, case, layout, b, check) for layout in ("csr", "csc")}
    solve_bytes = a.triangle_nnz * (case.precision.size + 4) + a.ptr.nbytes + 2 * b.nbytes
    floor_bytes = solve_bytes if timed is timing_use else a.ptr.nbytes + a.ind.nbytes
    return Contest(timed(_ours(case, b, x), check), peers, floor_bytes, [x], rivals=mkl.solve(case, a, b, x, check))


ROWS = [
    Row("csrsv2_analysis", partial(csrsv2, timed=timing_analysis), SOLVABLE, {"cuda": Target("SpSV_analysis", 1.0)}),
    Row(
        "csrsv2_solve",
        partial(csrsv2, timed=timing_use),
        SOLVABLE,
        {"cuda": Target("SpSV_solve", 1.2), "cpu": Target("SciPy's `spsolve_triangular`", 8, "MKL")},
    ),
]
