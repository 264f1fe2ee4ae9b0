"""A sparse matrix times dense vectors."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np

from benchmarks import checks, workloads
from benchmarks.cases import Case
from benchmarks.contests import Action, Array, Contest, Row, Side, Target
from benchmarks.peers import cusparse as vendor
from benchmarks.peers import mkl, returning
from benchmarks.workloads import SPARSE, Matrix
from sdcz.cusparse import CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE

COLUMNS = 16
CALLS = 10_000


def _our_csrmv(case: Case, a: Matrix, x: Array, y: Array, op: int = CUSPARSE_OPERATION_NON_TRANSPOSE) -> Action:
    return case.ours("cusparse<t>csrmv", op, a.rows, a.rows, a.nnz, 1.0, case.descr, *a.arrays, x, 0.0, y)


def _each(algorithms: dict[str, int], call: Callable[[int], Action], check: Action) -> dict[str, Callable[[], Side]]:
    return {name: partial(lambda code: Side(call(code), check), code) for name, code in algorithms.items()}


def csrmv(case: Case, transposed: bool = False) -> Contest:
    a = case.matrix
    x, y = case.random(a.rows), case.empty(a.rows)
    op = CUSPARSE_OPERATION_TRANSPOSE if transposed else CUSPARSE_OPERATION_NON_TRANSPOSE
    check = partial(checks.transposed_product if transposed else checks.product, case, a, x)
    if case.on_gpu:
        peers = _each(vendor.SPMV_ALGORITHMS, partial(vendor.Cusparse(case).spmv, op, a, x, y), partial(check, y))
    else:
        host = a.on_host(case.machine)
        peers = {"A @ x": partial(returning, lambda: host @ x, check)}
    ours = Side(_our_csrmv(case, a, x, y, op), partial(check, y))
    return Contest(ours, peers, a.nbytes + 2 * x.nbytes, [y], rivals=mkl.product(case, a, x, y, ours.check))


def csrmm(case: Case) -> Contest:
    a, m = case.matrix, case.matrix.rows
    b, c = case.random(m * COLUMNS), case.empty(m * COLUMNS)
    check = partial(checks.product, case, a, b)
    shape = (CUSPARSE_OPERATION_NON_TRANSPOSE, m, COLUMNS, m, a.nnz)
    ours = case.ours("cusparse<t>csrmm", *shape, 1.0, case.descr, *a.arrays, b, m, 0.0, c, m)
    if case.on_gpu:
        peers = _each(vendor.SPMM_ALGORITHMS, partial(vendor.Cusparse(case).spmm, a, b, c), partial(check, c))
    else:
        host, columns = a.on_host(case.machine), b.reshape(COLUMNS, m)
        peers = {
            "A @ B": partial(returning, lambda: host @ columns.T, lambda result: check(result.ravel("F"))),
            "by column": partial(returning, lambda: [host @ x for x in columns], lambda ys: check(np.concatenate(ys))),
        }
    rivals = mkl.product(case, a, b, c, partial(check, c), columns=COLUMNS)
    return Contest(Side(ours, partial(check, c)), peers, a.nbytes + 2 * b.nbytes, [c], rivals=rivals)


def call(case: Case) -> Contest:
    a = workloads.stencil(case.machine, case.precision, 10, 2, 1)
    x, y = case.random(a.rows), case.empty(a.rows)
    check = partial(checks.product, case, a, x)
    csrmv = _our_csrmv(case, a, x, y)
    matrix = a.on_host(case.machine)
    if case.on_gpu:
        matrix = import_module("cupyx.scipy.sparse").csr_matrix(matrix)

    def ours() -> None:
        for _ in range(CALLS):
            csrmv()

    def peer() -> Array:
        for _ in range(CALLS):
            result = matrix @ x
        return result

    peers = {"A @ x": partial(returning, peer, check)}
    return Contest(Side(ours, partial(check, y)), peers, CALLS * (a.nbytes + 2 * x.nbytes), [y], wall=True)


ROWS = [
    Row("csrmv", csrmv, SPARSE, {"cuda": Target("SpMV, preprocessed", 1.15), "cpu": Target("SciPy", 1.3, "MKL")}),
    Row("csrmv_t", partial(csrmv, transposed=True), SPARSE, {"cuda": Target("SpMV, transposed", 1.0)}),
    Row("csrmm", csrmm, SPARSE, {"cuda": Target("SpMM", 2), "cpu": Target("SciPy", 1.3, "MKL")}),
    Row("call", call, ["100_rows"], {"cuda": Target("CuPy's `A @ x`", 3), "cpu": Target("SciPy's `A @ x`", 1.0)}),
]
