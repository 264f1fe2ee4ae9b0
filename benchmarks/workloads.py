"""The sparse workloads, built in the machine's own memory. All are square, with sorted and distinct columns."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from benchmarks.contests import Array
from benchmarks.machines import Machine
from benchmarks.precisions import Precision

# Side, dimensions, and the most coordinates in which a neighbour differs.
GRIDS = {"lap2d": (2048, 2, 1), "lap3d": (160, 3, 1), "box27": (100, 3, 3)}
FILES = ("Dubcova1", "bcsstk13", "add32", "rajat01")
TILED = "_tiled"
TILED_NONZEROS = 20_000_000

SPARSE = (*GRIDS, "powerlaw", *FILES, *(name + TILED for name in FILES))
SOLVABLE = tuple(name for name in SPARSE if not name.startswith(("powerlaw", "rajat01")))
DEFINITE = (*GRIDS, "Dubcova1", "Dubcova1" + TILED)


@dataclass(frozen=True)
class Matrix:
    val: Array
    ptr: Array
    ind: Array

    @property
    def rows(self) -> int:
        return len(self.ptr) - 1

    @property
    def nnz(self) -> int:
        return len(self.ind)

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        """In the order that cuSPARSE takes them."""
        return self.val, self.ptr, self.ind

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    @property
    def triangle_nnz(self) -> int:
        """With the diagonal, if that is full and the pattern symmetric, as in all that is SOLVABLE."""
        return (self.nnz + self.rows) // 2

    def on_host(self, machine: Machine) -> Any:
        """As SciPy's csr_array, over the same memory on the CPU."""
        val, ptr, ind = map(machine.get, self.arrays)
        return scipy.sparse.csr_array((val, ind, ptr), shape=(self.rows, self.rows))


def sparse(machine: Machine, name: str, precision: Precision) -> Matrix:
    """One of SPARSE, cube:SIDE, band:LENGTH, or any other square file by its name."""
    if (name, precision) not in machine.cache:
        kind, _, size = name.partition(":")
        if name in GRIDS:
            side, dimensions, reach = GRIDS[name]
            a = stencil(machine, precision, round(side * machine.scale ** (1 / dimensions)), dimensions, reach)
        elif kind == "cube":
            a = stencil(machine, precision, max(round(int(size) * machine.scale ** (1 / 3)), 2), 3, 1)
        elif kind == "band":
            a = _band(machine, precision, int(size))
        elif name == "powerlaw":
            a = _powerlaw(machine, precision, round(2_000_000 * machine.scale))
        else:
            tile = read(machine.matrices, name.removesuffix(TILED))
            copies = round(TILED_NONZEROS * machine.scale / tile.nnz) if name.endswith(TILED) else 1
            a = tiled(machine, precision, tile, max(copies, 1))
        machine.cache[name, precision] = a
    found: Matrix = machine.cache[name, precision]
    return found


@cache
def read(folder: Path, name: str) -> Any:
    """A Matrix Market file as SciPy's csr_array."""
    for path in (folder / f"{name}.mtx.gz", folder / f"{name}.mtx"):
        if path.exists():
            return scipy.sparse.csr_array(scipy.io.mmread(path, spmatrix=False)).sorted_indices()
    raise FileNotFoundError(f"{name}.mtx[.gz] is not in {folder}; name its folder with --matrices")


def stencil(machine: Machine, precision: Precision, side: int, dimensions: int, reach: int) -> Matrix:
    lengths = machine.xp.empty(side**dimensions, np.int32)
    machine.loop("stencil_lengths", precision, len(lengths), side, dimensions, reach, lengths)
    return _build(machine, precision, machine.get(lengths), "stencil_entries", side, dimensions, reach)


def tiled(machine: Machine, precision: Precision, tile: Any, copies: int) -> Matrix:
    """A real SciPy matrix repeated down the diagonal."""
    val, ind = machine.put(tile.data.astype(precision.dtype)), machine.put(tile.indices.astype(np.int32))
    return _build(machine, precision, np.tile(np.diff(tile.indptr), copies), "tiled_entries", tile.shape[0], val, ind)


def _powerlaw(machine: Machine, precision: Precision, rows: int) -> Matrix:
    lengths = np.minimum(np.random.default_rng(0).zipf(1.9, rows), min(100_000, rows))
    return _build(machine, precision, lengths, "scattered_entries", rows)


def _band(machine: Machine, precision: Precision, length: int) -> Matrix:
    """Rows of one length, scattered over a band eight times as wide."""
    rows = max(round(TILED_NONZEROS * machine.scale / length), length)
    return _build(machine, precision, np.full(rows, length), "scattered_entries", min(8 * length, rows))


def _build(machine: Machine, precision: Precision, lengths: Array, entries: str, *args: int | Array) -> Matrix:
    ptr = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=ptr[1:])
    nnz = int(ptr[-1])
    a = Matrix(machine.xp.empty(nnz, precision.dtype), machine.put(ptr), machine.xp.empty(nnz, np.int32))
    machine.loop(entries, precision, a.rows, *a.arrays, *args)
    if precision.is_complex:
        machine.loop("twist", precision, a.rows, *a.arrays)
    return a
