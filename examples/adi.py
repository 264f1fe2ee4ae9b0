"""The heat equation u_t = u_xx + u_yy on the unit square, with u = 0 on its edge, by Peaceman-Rachford ADI steps.

Each half step is implicit along one axis, which is one gtsvStridedBatch call. It runs on the GPU if there is one.
"""

import argparse
import sys
import time
from importlib import import_module
from typing import Any

import numpy as np

import sdcz
from sdcz import cusparse as cs

Array = Any  # NumPy's or CuPy's


class Heat:
    """Steps of length `dt` on n x n inner points."""

    def __init__(self, xp: Any, n: int, dt: float) -> None:
        self.xp, self.n, self.r = xp, n, dt * (n + 1) ** 2 / 2
        self.main, self.off = xp.full(n * n, 1 + 2 * self.r), xp.full(n * n, -self.r)
        self.handle = cs.cusparseHandle_t()
        cs.cusparseCreate(self.handle)

    def step(self, u: Array) -> Array:
        return self._half_step(self._half_step(u))

    def _half_step(self, u: Array) -> Array:
        """Explicit along the rows of u and implicit along its columns. The result is transposed."""
        b = (1 - 2 * self.r) * u
        b[:, 1:] += self.r * u[:, :-1]
        b[:, :-1] += self.r * u[:, 1:]
        x, n = self.xp.ascontiguousarray(b.T), self.n  # a system to a row
        with sdcz.options(raises=True):
            cs.cusparseDgtsvStridedBatch(self.handle, n, self.off, self.main, self.off, x.ravel(), n, n)
        return x


def exact(n: int, t: float) -> Array:
    """Two modes, each of which decays at its own rate."""
    points = np.pi * np.arange(1, n + 1) / (n + 1)
    return sum(
        np.exp(-(np.pi**2) * (j * j + k * k) * t) * np.outer(np.sin(j * points), np.sin(k * points))
        for j, k in ((1, 1), (2, 3))
    )


def simulate(n: int, steps: int, until: float) -> None:
    backend = sdcz.get_backend()
    xp = import_module("cupy" if backend == "cuda" else "numpy")
    heat, u = Heat(xp, n, until / steps), xp.asarray(exact(n, 0))
    heat.step(u)  # a GPU compiles its kernels on first use
    start = time.perf_counter()
    for _ in range(steps):
        u = heat.step(u)
    result = u if xp is np else u.get()
    seconds = time.perf_counter() - start
    print(f"grid:    {n} x {n}, {steps} steps to t = {until}\nbackend: {backend}")
    print(f"error:   {abs(result - exact(n, until)).max():.3e} (largest)\ntime:    {seconds:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=255, metavar="N", help="inner points on a side (default: 255)")
    parser.add_argument("--steps", type=int, default=64, metavar="N", help="default: 64")
    parser.add_argument("--until", type=float, default=0.02, metavar="T", help="the final time (default: 0.02)")
    args = parser.parse_args()
    for name, value in vars(args).items():
        if not 0 < value < np.inf:
            parser.error(f"--{name} must be positive and finite, got {value}")
    try:
        with sdcz.options(raises=True):
            cs.cusparseCreate(cs.cusparseHandle_t())  # fails, and says why, if the backend cannot start
        simulate(args.points, args.steps, args.until)
    except (sdcz.Error, MemoryError) as error:
        sys.exit(f"adi: {error}".replace("\n", " "))


if __name__ == "__main__":
    main()
