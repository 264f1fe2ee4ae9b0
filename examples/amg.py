"""The set-up of smoothed-aggregation multigrid for the Laplacian on a cube, through the cuSPARSE 9.2 names.

Each level's matrix is the Galerkin product R A P of the one before. It runs on the GPU if there is one.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

import sdcz
from sdcz import cusparse as cs

Array = Any  # NumPy's or CuPy's

PLAIN, BASE = cs.CUSPARSE_OPERATION_NON_TRANSPOSE, cs.CUSPARSE_INDEX_BASE_ZERO
BOX = 3  # an aggregate has this many points on a side
POWER_STEPS = 10


@dataclass(frozen=True)
class Matrix:
    rows: int
    cols: int
    val: Array
    row: Array
    col: Array


@dataclass(frozen=True)
class Level:
    a: Matrix
    p: Matrix  # from the next, coarser level to this one
    coarse: Matrix


class Setup:
    """Use it under `sdcz.options(raises=True)`: it checks no status."""

    def __init__(self, xp: Any) -> None:
        self.xp, self.handle, self.descr = xp, cs.cusparseHandle_t(), cs.cusparseMatDescr_t()
        cs.cusparseCreate(self.handle)
        cs.cusparseCreateMatDescr(self.descr)

    def _ints(self, length: int) -> Array:
        return self.xp.empty(length, np.int32)

    def _pattern(self, a: Matrix) -> tuple[Any, int, Array, Array]:
        return self.descr, len(a.col), a.row, a.col

    def _operand(self, a: Matrix) -> tuple[Any, int, Array, Array, Array]:
        return self.descr, len(a.col), a.val, a.row, a.col

    def from_triplets(self, rows: int, cols: int, i: Array, j: Array, values: Array) -> Matrix:
        i, j, values = self.xp.array(i, np.int32), self.xp.array(j, np.int32), self.xp.array(values, np.float64)
        nnz = len(values)
        a, order = Matrix(rows, cols, self.xp.empty(nnz), self._ints(rows + 1), j), self._ints(nnz)
        cs.cusparseCreateIdentityPermutation(self.handle, nnz, order)
        cs.cusparseXcoosortByRow(self.handle, rows, cols, nnz, i, j, order, None)
        cs.cusparseDgthr(self.handle, nnz, values, a.val, order, BASE)
        cs.cusparseXcoo2csr(self.handle, i, nnz, rows, a.row, BASE)
        return a

    def transpose(self, a: Matrix) -> Matrix:
        nnz, numeric = len(a.col), cs.CUSPARSE_ACTION_NUMERIC
        t = Matrix(a.cols, a.rows, self.xp.empty(nnz), self._ints(a.cols + 1), self._ints(nnz))
        cs.cusparseDcsr2csc(self.handle, a.rows, a.cols, nnz, a.val, a.row, a.col, t.val, t.col, t.row, numeric, BASE)
        return t

    def product(self, a: Matrix, b: Matrix) -> Matrix:
        head, row, nnz = (self.handle, PLAIN, PLAIN, a.rows, b.cols, a.cols), self._ints(a.rows + 1), sdcz.Ref()
        cs.cusparseXcsrgemmNnz(*head, *self._pattern(a), *self._pattern(b), self.descr, row, nnz)
        c = Matrix(a.rows, b.cols, self.xp.empty(nnz.value), row, self._ints(nnz.value))
        cs.cusparseDcsrgemm(*head, *self._operand(a), *self._operand(b), self.descr, c.val, c.row, c.col)
        return c

    def subtract(self, a: Matrix, factor: float, b: Matrix) -> Matrix:
        """a - factor b."""
        head, row, nnz = (self.handle, a.rows, a.cols), self._ints(a.rows + 1), sdcz.Ref()
        cs.cusparseXcsrgeamNnz(*head, *self._pattern(a), *self._pattern(b), self.descr, row, nnz)
        c = Matrix(a.rows, a.cols, self.xp.empty(nnz.value), row, self._ints(nnz.value))
        cs.cusparseDcsrgeam(*head, 1.0, *self._operand(a), -factor, *self._operand(b), self.descr, c.val, c.row, c.col)
        return c

    def apply(self, a: Matrix, x: Array) -> Array:
        y, sizes = self.xp.empty(a.rows), (a.rows, a.cols, len(a.col))
        cs.cusparseDcsrmv(self.handle, PLAIN, *sizes, 1.0, self.descr, a.val, a.row, a.col, x, 0.0, y)
        return y

    def laplacian(self, side: int) -> Matrix:
        grid = np.arange(side**3).reshape(side, side, side)
        low = np.concatenate([grid[:-1].ravel(), grid[:, :-1].ravel(), grid[:, :, :-1].ravel()])
        high = np.concatenate([grid[1:].ravel(), grid[:, 1:].ravel(), grid[:, :, 1:].ravel()])
        i, j = np.concatenate([grid.ravel(), low, high]), np.concatenate([grid.ravel(), high, low])
        return self.from_triplets(grid.size, grid.size, i, j, np.where(i == j, 6, -1))

    def aggregates(self, side: int) -> Matrix:
        """Column j is 1 on the points of box j."""
        boxes = -(-side // BOX)
        box = np.ravel_multi_index(tuple(np.indices((side,) * 3).reshape(3, -1) // BOX), (boxes,) * 3)
        return self.from_triplets(side**3, boxes**3, np.arange(side**3), box, np.ones(side**3))

    def coarsen(self, a: Matrix, tentative: Matrix) -> Level:
        """P = (I - omega A) T, with omega = 4/3 over A's spectral radius, and R is P's transpose."""
        x = self.xp.asarray(np.random.default_rng(0).standard_normal(a.rows))
        for _ in range(POWER_STEPS):
            x = self.apply(a, x / norm(x))
        p = self.subtract(tentative, 4 / 3 / norm(x), self.product(a, tentative))
        return Level(a, p, self.product(self.transpose(p), self.product(a, p)))

    def hierarchy(self, side: int) -> list[Level]:
        levels, a = [], self.laplacian(side)
        while side > 1:
            levels.append(self.coarsen(a, self.aggregates(side)))
            a, side = levels[-1].coarse, -(-side // BOX)
        return levels

    def defect(self, level: Level) -> float:
        """A coarse vector has the energy of its interpolant. This is the relative difference, for a random one."""
        x = self.xp.asarray(np.random.default_rng(1).standard_normal(level.p.cols))
        fine = self.apply(level.p, x)
        return abs(float((x * self.apply(level.coarse, x)).sum() / (fine * self.apply(level.a, fine)).sum()) - 1)


def norm(x: Array) -> float:
    return float(np.sqrt(float((x * x).sum())))


def report(side: int) -> None:
    backend = sdcz.get_backend()
    setup = Setup(import_module("cupy" if backend == "cuda" else "numpy"))
    setup.hierarchy(2)  # a GPU compiles its kernels on first use
    start = time.perf_counter()
    levels = setup.hierarchy(side)
    defect = max(setup.defect(level) for level in levels)
    seconds = time.perf_counter() - start
    print(f"backend: {backend}\nlevel      rows   entries")
    for number, a in enumerate([levels[0].a, *(level.coarse for level in levels)]):
        print(f"{number:5} {a.rows:9} {len(a.col):9}")
    print(f"defect:  {defect:.1e} (largest, in the energy of a coarse vector)\ntime:    {seconds:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=54, metavar="N", help="points on a side of the cube (default: 54)")
    side = parser.parse_args().side
    if not 2 <= side <= 600:
        parser.error(f"--side must be from 2 to 600, got {side}")
    try:
        with sdcz.options(raises=True):
            cs.cusparseCreate(cs.cusparseHandle_t())  # fails, and says why, if the backend cannot start
            report(side)
    except (sdcz.Error, MemoryError) as error:
        sys.exit(f"amg: {error}".replace("\n", " "))


if __name__ == "__main__":
    main()
