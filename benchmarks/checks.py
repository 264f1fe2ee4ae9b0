"""Independent answers. Each check covers every element, in the memory where it lies, and raises WrongAnswer."""

import numpy as np

from benchmarks.cases import Case
from benchmarks.contests import Array, WrongAnswer
from benchmarks.workloads import Matrix


def verify(case: Case, loop: str, count: int, *args: int | Array) -> None:
    """Run a LOOP whose first argument after the count is `wrong`."""
    wrong = case.empty(1, np.int64)
    case.machine.fill(wrong, 0xFF)
    case.machine.loop(loop, case.precision, count, wrong, *args)
    if (index := int(case.machine.get(wrong)[0])) >= 0:
        raise WrongAnswer(f"{loop} fails at {index} of {count}")


def product(case: Case, a: Matrix, b: Array, c: Array, *, lower: bool = False) -> None:
    """c = a b, with the columns of each one after another. For a solve, this bounds the backward error."""
    verify(case, "check_product", c.size, *a.arrays, a.rows, int(lower), b, c)


def transposed_product(case: Case, a: Matrix, x: Array, y: Array) -> None:
    sums = case.empty(4 * a.rows, np.float64)
    case.machine.fill(sums, 0)
    case.machine.loop("column_sums", case.precision, a.rows, *a.arrays, x, sums)
    verify(case, "check_sums", a.rows, sums, y)


def factors(case: Case, a: Matrix, values: Array, *, cholesky: bool) -> None:
    verify(case, "check_factors", a.rows, *a.arrays, int(cholesky), values)


def multiplied(case: Case, a: Matrix, x: Array) -> tuple[Array, Array]:
    """a x and |a| |x|."""
    y, scale = case.empty(a.rows), case.empty(a.rows, np.float64)
    case.machine.loop("row_sums", case.precision, a.rows, *a.arrays, x, y, scale)
    return y, scale


def solution(case: Case, a: Matrix, x: Array, b: Array, tolerance: float) -> None:
    """The true residual meets a relative tolerance, as nearly as the precision allows."""
    y, scale, b = map(case.machine.get, (*multiplied(case, a, x), b))
    residual = np.linalg.norm(y - b)
    bound = 2 * tolerance * np.linalg.norm(b) + 30 * case.precision.eps * np.linalg.norm(scale)
    if not residual <= bound < np.inf:
        raise WrongAnswer(f"the residual is {residual:.2e}, over {bound:.2e}")
