"""Conversions, sorts, and sums and products of sparse matrices. Each count goes to the host."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import sdcz
from benchmarks import workloads
from benchmarks.cases import Case
from benchmarks.checks import multiplied, verify
from benchmarks.contests import Action, Array, Contest, Row, Side, Target
from benchmarks.peers import mkl, returning
from benchmarks.peers.structures import FromDense, Square, Structures, TwoSteps, in_turn
from benchmarks.workloads import SPARSE, TILED, Matrix
from sdcz.cusparse import CUSPARSE_ACTION_NUMERIC, CUSPARSE_DIRECTION_ROW, CUSPARSE_OPERATION_NON_TRANSPOSE

DENSE_SIDE = 8192
PRODUCT_NONZEROS = 100_000_000


def _room(case: Case, ptr: Array, count: Action, total: sdcz.Ref) -> Matrix:
    """The arrays of a result, as long as sdcz's count says. The checks would show a wrong count."""
    count()
    return Matrix(case.empty(total.value), ptr, case.empty(total.value, np.int32))


def _two_steps(peer: TwoSteps, check: Action) -> Side:
    return Side(peer.run, check, peer.renew)


def _from_scipy(a: Any) -> Matrix:
    return Matrix(a.data, a.indptr.astype(np.int32, copy=False), a.indices[: a.nnz].astype(np.int32, copy=False))


def _no_marks(case: Case, length: int) -> Array:
    marks = case.empty(length, np.uint8)
    case.machine.fill(marks, 0)
    return marks


def _check_layout(case: Case, c: Matrix) -> None:
    verify(case, "check_pointers", c.rows, c.ptr, c.nnz)
    verify(case, "check_columns", c.nnz, c.ptr, c.ind, c.rows)


def _check_transpose(case: Case, a: Matrix, t: Matrix) -> None:
    verify(case, "check_pointers", t.rows, t.ptr, a.nnz)
    _check_layout(case, t)
    verify(case, "check_transpose", a.nnz, *a.arrays, a.rows, *t.arrays)


def _check_stored(case: Case, dense: Array, c: Matrix) -> None:
    """In any order, since the peer leaves its rows unsorted."""
    marks = _no_marks(case, dense.size)
    verify(case, "check_pointers", c.rows, c.ptr, c.nnz)
    verify(case, "check_stored", c.nnz, dense, c.rows, *c.arrays, marks)
    verify(case, "check_none_left", dense.size, dense, marks)


def _check_values(case: Case, a: Matrix, b: Matrix | None, c: Matrix) -> None:
    """c acts on a random vector as a + b does, or with no b as a a. SciPy's c is unsorted and drops zeros."""
    x = case.random(a.rows)
    sums = (*multiplied(case, a, x), *multiplied(case, b or a, x))
    verify(case, "check_action", a.rows, *c.arrays, x, *a.arrays, int(b is None), *sums)


def _check_result(case: Case, a: Matrix, b: Matrix | None, c: Matrix) -> None:
    _check_layout(case, c)
    marks = _no_marks(case, c.nnz)
    for term in (a, b) if b else (a,):
        verify(case, "check_covered", term.nnz, term.ptr, term.ind, term.rows, int(b is None), c.ptr, c.ind, marks)
    verify(case, "check_marks", c.nnz, marks)
    _check_values(case, a, b, c)


def _our_transpose(case: Case, a: Matrix) -> tuple[Matrix, Action]:
    t = Matrix(*(case.empty(array.size, array.dtype) for array in a.arrays))
    sizes = (a.rows, a.rows, a.nnz)
    return t, case.ours("cusparse<t>csr2csc", *sizes, *a.arrays, t.val, t.ind, t.ptr, CUSPARSE_ACTION_NUMERIC, 0)


def csr2csc(case: Case) -> Contest:
    a = case.matrix
    t, ours = _our_transpose(case, a)
    check = partial(_check_transpose, case, a)
    if case.on_gpu:
        peers = {"Csr2cscEx2": lambda: Side(Structures(case).transpose(a, t), partial(check, t))}
    else:
        peers = {"tocsc": partial(returning, a.on_host(case.machine).tocsc, lambda result: check(_from_scipy(result)))}
    rivals = mkl.transpose(case, a, check)
    return Contest(Side(ours, partial(check, t)), peers, 2 * a.nbytes, t.arrays, graphs=False, rivals=rivals)


def sort(case: Case) -> Contest:
    a, pairs = case.matrix, case.variant == "coo"
    shuffled_rows, shuffled_columns, origin, rows, columns, order = (case.empty(a.nnz, np.int32) for _ in range(6))
    shuffled = (shuffled_rows, shuffled_columns, origin)
    case.machine.loop("shuffle_entries", case.precision, a.nnz, a.ptr, a.ind, a.rows, int(pairs), *shuffled)
    restore = in_turn(
        partial(case.machine.copy, rows, shuffled_rows),
        partial(case.machine.copy, columns, shuffled_columns),
        case.ours("cusparseCreateIdentityPermutation", a.nnz, order),
    )
    check = partial(verify, case, "check_sorted", a.nnz, a.ptr, a.ind, a.rows, rows, columns, origin, order)
    sizes = (a.rows, a.rows, a.nnz)
    if pairs:
        ours = case.ours("cusparseXcoosortByRow", *sizes, rows, columns, order, None)
        peers = {"XcoosortByRow": lambda: Side(Structures(case).sort_pairs(a, rows, columns, order), check, restore)}
    else:
        ours = case.ours("cusparseXcsrsort", *sizes, case.descr, a.ptr, columns, order, None)
        peers = {"Xcsrsort": lambda: Side(Structures(case).sort_rows(a, columns, order), check, restore)}
    floor_bytes = 6 * rows.nbytes if pairs else 4 * rows.nbytes + a.ptr.nbytes
    return Contest(Side(ours, check, restore), peers, floor_bytes, graphs=False)


def dense2csr(case: Case) -> Contest:
    m, total = round(DENSE_SIDE * case.machine.scale**0.5), sdcz.Ref()
    dense, counts = case.empty(m * m), case.empty(m, np.int32)
    case.machine.loop("sprinkle", case.precision, m * m, int(case.workload.removesuffix("_percent")), dense)
    count = case.ours("cusparse<t>nnz", CUSPARSE_DIRECTION_ROW, m, m, case.descr, dense, m, counts, total)
    c = _room(case, case.empty(m + 1, np.int32), count, total)
    ours = in_turn(count, case.ours("cusparse<t>dense2csr", m, m, case.descr, dense, m, counts, *c.arrays))
    check = partial(_check_stored, case, dense, c)
    peers = {"DenseToSparse": lambda: _two_steps(FromDense(Structures(case), dense, c), check)}
    return Contest(
        Side(ours, in_turn(partial(_check_layout, case, c), check)), peers, dense.nbytes + c.nbytes, c.arrays
    )


@cache
def _nonzeros_of_square(folder: Path, name: str) -> int:
    pattern = workloads.read(folder, name).astype(bool)
    pattern.data[:] = True
    return int((pattern @ pattern).nnz)


def _factor(case: Case) -> Matrix:
    """A file is repeated only until its square has PRODUCT_NONZEROS."""
    if not case.workload.endswith(TILED):
        return case.matrix
    machine, name = case.machine, case.workload.removesuffix(TILED)
    tile = workloads.read(machine.matrices, name)
    copies = min(workloads.TILED_NONZEROS / tile.nnz, PRODUCT_NONZEROS / _nonzeros_of_square(machine.matrices, name))
    return workloads.tiled(machine, case.precision, tile, max(round(copies * machine.scale), 1))


def csrgemm(case: Case) -> Contest:
    a, descr, total = _factor(case), case.descr, sdcz.Ref()
    head = (CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, a.rows, a.rows, a.rows)
    ptr = case.empty(a.rows + 1, np.int32)
    count = case.ours("cusparseXcsrgemmNnz", *head, *2 * (descr, a.nnz, a.ptr, a.ind), descr, ptr, total)
    c = _room(case, ptr, count, total)
    ours = in_turn(count, case.ours("cusparse<t>csrgemm", *head, *2 * (descr, a.nnz, *a.arrays), descr, *c.arrays))
    check = partial(_check_result, case, a, None, c)
    if case.on_gpu:
        peers = {"SpGEMM": lambda: _two_steps(Square(Structures(case), a, c), check)}
    else:
        host = a.on_host(case.machine)
        peers = {
            "A @ A": partial(returning, lambda: host @ host, lambda r: _check_values(case, a, None, _from_scipy(r)))
        }
    rivals = mkl.square(case, a, partial(_check_values, case, a, None))
    return Contest(Side(ours, check), peers, a.nbytes + c.nbytes, c.arrays, rivals=rivals)


def csrgeam(case: Case) -> Contest:
    a, descr, total = case.matrix, case.descr, sdcz.Ref()
    b, transpose = _our_transpose(case, a)
    transpose()
    _check_transpose(case, a, b)
    ptr, head = case.empty(a.rows + 1, np.int32), (a.rows, a.rows)
    patterns = (descr, a.nnz, a.ptr, a.ind, descr, b.nnz, b.ptr, b.ind)
    count = case.ours("cusparseXcsrgeamNnz", *head, *patterns, descr, ptr, total)
    c = _room(case, ptr, count, total)
    terms = (1.0, descr, a.nnz, *a.arrays, 1.0, descr, b.nnz, *b.arrays)
    ours = in_turn(count, case.ours("cusparse<t>csrgeam", *head, *terms, descr, *c.arrays))
    check = partial(_check_result, case, a, b, c)
    if case.on_gpu:
        peers = {"csrgeam2": lambda: Side(Structures(case).add(a, b, c), check)}
    else:
        left, right = a.on_host(case.machine), b.on_host(case.machine)
        peers = {"A + B": partial(returning, lambda: left + right, lambda r: _check_values(case, a, b, _from_scipy(r)))}
    rivals = mkl.add(case, a, b, partial(_check_values, case, a, b))
    return Contest(Side(ours, check), peers, a.nbytes + b.nbytes + c.nbytes, c.arrays, rivals=rivals)


SCIPY = Target("SciPy", 1.3, "MKL")
SHUFFLED = [f"{name}/{format_}" for name in SPARSE for format_ in ("csr", "coo")]
SQUARED = [name for name in SPARSE if name != "powerlaw"]

ROWS = [
    Row("csr2csc", csr2csc, SPARSE, {"cuda": Target("Csr2cscEx2", 1.3), "cpu": SCIPY}),
    Row("sort", sort, SHUFFLED, {"cuda": Target("Xcsrsort, XcoosortByRow", 1.3)}),
    Row("dense2csr", dense2csr, ["1_percent", "30_percent"], {"cuda": Target("DenseToSparse", 1.2)}),
    Row("csrgemm", csrgemm, SQUARED, {"cuda": Target("SpGEMM", 1.5), "cpu": SCIPY}),
    Row("csrgeam", csrgeam, SPARSE, {"cuda": Target("csrgeam2", 1.5), "cpu": SCIPY}),
]
