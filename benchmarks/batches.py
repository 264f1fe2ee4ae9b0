"""Batches of dense matrices as workloads, and the checks of what is computed from them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks.cases import Case
from benchmarks.checks import verify
from benchmarks.contests import Action, Array

WHOLE, UPPER, UNIT_LOWER = range(3)
_SUFFIXES = {"k": 10**3, "M": 10**6}


@dataclass(frozen=True)
class Batch:
    """`count` column-major matrices, one after another in `values`, and a table of their addresses."""

    rows: int
    cols: int
    count: int
    values: Array
    table: Array

    @property
    def stack(self) -> Array:
        return self.values.reshape(self.count, self.cols, self.rows).transpose(0, 2, 1)


def shape_of(case: Case) -> tuple[int, int, int]:
    """Rows, columns and count of a workload such as "32x50k" or "16x8x100k"."""
    *sizes, count = case.workload.split("x")
    total = int(count.rstrip("kM")) * _SUFFIXES.get(count[-1], 1)
    return int(sizes[0]), int(sizes[-1]), max(1, round(total * case.machine.scale))


def random(case: Case, rows: int, cols: int, count: int) -> Batch:
    values = case.random(rows * cols * count)
    start = values.data.ptr if case.on_gpu else values.ctypes.data
    table = start + np.arange(count, dtype=np.int64) * (rows * cols * case.precision.size)
    return Batch(rows, cols, count, values, case.machine.put(table))


def overwritten(case: Case, original: Batch) -> tuple[Batch, Action]:
    """A batch to work in, and what restores it."""
    working = random(case, original.rows, original.cols, original.count)
    return working, partial(case.machine.copy, working.values, original.values)


def returned(a: Batch, stack: Array) -> Batch:
    """A peer's matrices on the host, in the shape of `a`."""
    return replace(a, values=np.ascontiguousarray(np.swapaxes(stack, 1, 2)).ravel())


def sums(case: Case, values: Array) -> Array:
    result = case.empty(4 * values.size, np.float64)
    case.machine.loop("start_sums", case.precision, values.size, result, values)
    return result


def times(case: Case, a: Batch, x: Array, part: int = WHOLE, op: str = "N") -> Array:
    """op(part(a)) x for vectors of sums, with op one of N, T and C."""
    shape = (a.rows, a.cols, 1, a.rows) if op == "N" else (a.cols, a.rows, a.rows, 1)
    y = case.empty(4 * shape[0] * a.count, np.float64)
    layout = (a.values, a.rows * a.cols, *shape, part, int(op == "C"))
    case.machine.loop("apply_part", case.precision, y.size // 4, y, *layout, x, x.size // 4 // a.count)
    return y


def agree(case: Case, x: Array, y: Array) -> None:
    verify(case, "check_agreement", x.size // 4, x, y)


def _agree_with_factors(case: Case, lu: Batch, pivots: Array, x: Array, y: Array) -> None:
    """L U x = P y."""
    case.machine.loop("swap_sums", case.precision, lu.count, y, pivots, lu.rows, 0)
    agree(case, times(case, lu, times(case, lu, x, UPPER), UNIT_LOWER), y)


def check_factors(case: Case, a: Batch, lu: Batch, pivots: Array, info: Array) -> None:
    verify(case, "check_zeros", a.count, info)
    probe = sums(case, case.random(a.cols * a.count))
    _agree_with_factors(case, lu, pivots, probe, times(case, a, probe))


def check_inverse(case: Case, lu: Batch, pivots: Array, x: Batch, *, on_left: bool) -> None:
    """x A = I or A x = I. An algorithm bounds the residual on one side only, and by the factors rather than by A."""
    probe = sums(case, case.random(lu.rows * lu.count))
    if on_left:
        product = times(case, lu, times(case, lu, probe, UPPER), UNIT_LOWER)
        case.machine.loop("swap_sums", case.precision, lu.count, product, pivots, lu.rows, 1)
        agree(case, times(case, x, product), probe)
    else:
        _agree_with_factors(case, lu, pivots, times(case, x, probe), probe)


def check_product(case: Case, a: Batch, x: Array, y: Array, op: str = "N") -> None:
    agree(case, times(case, a, sums(case, x), op=op), sums(case, y))


def check_solution(case: Case, lu: Batch, pivots: Array, x: Array, b: Array) -> None:
    """Against the factors, since the backward error of a solve grows with them."""
    _agree_with_factors(case, lu, pivots, sums(case, x), sums(case, b))


def check_least_squares(case: Case, a: Batch, b: Array, x: Array) -> None:
    """The residual is orthogonal to the columns. Each x may be followed by other numbers."""
    agree(case, times(case, a, times(case, a, sums(case, x)), op="C"), times(case, a, sums(case, b), op="C"))
