"""The loop of examples/pcg.py, from the set-up of IC0 to a relative residual of 1e-8."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks import checks
from benchmarks.cases import Case
from benchmarks.contests import Action, Array, Contest, Row, Side, Target
from benchmarks.peers import cusparse as vendor
from benchmarks.workloads import Matrix
from examples import pcg as example


class VendorSystem:
    """The example's System on the vendor's library. The loop always passes the same vectors, so each call is
    prepared once.
    """

    def __init__(self, library: vendor.Cusparse, a: Matrix) -> None:
        self.library, self.a, self.xp = library, a, library.case.machine.xp
        self.factors = Matrix(a.val.copy(), a.ptr, a.ind)
        self.product: Action | None = None
        self.solves: list[vendor.Solve] = []
        ic0 = vendor.Factorization(library, "csric02", self.factors, vendor.POLICIES["USE_LEVEL"])
        ic0.analyse()
        ic0.use()
        if (row := ic0.zero_pivot()) >= 0:
            raise ArithmeticError(f"IC0 breaks down at row {row}")

    def multiply(self, x: Array, y: Array) -> None:
        self.product = self.product or self.library.spmv(vendor.PLAIN, self.a, x, y, vendor.SPMV_ALGORITHMS["ALG1"])
        self.product()

    def precondition(self, r: Array, z: Array) -> None:
        if not self.solves:
            middle = self.xp.empty_like(r)
            adjoint = vendor.ADJOINT if self.library.case.precision.is_complex else vendor.TRANSPOSE
            for op, b, x in (vendor.PLAIN, r, middle), (adjoint, middle, z):
                self.solves.append(vendor.Solve(self.library, op, self.factors, b, x))
                self.solves[-1].analyse()
        for solve in self.solves:
            solve.use()


def pcg(case: Case) -> Contest:
    a, xp = case.matrix, case.machine.xp
    b, _ = checks.multiplied(case, a, case.machine.put(np.ones(a.rows, case.precision.dtype)))

    def side(set_up: Callable[[], example.Operators], release: Action) -> Side:
        held: list[Array] = []  # so that neither side is timed while it frees its set-up

        def run() -> None:
            system = set_up()
            held[:] = system, *example.cg(system, b)

        def restore() -> None:
            held.clear()
            release()

        return Side(run, lambda: checks.solution(case, a, held[1], b, example.TOLERANCE), restore)

    def peer() -> Side:
        library = vendor.Cusparse(case)
        return side(partial(VendorSystem, library, a), library.release)

    ours = side(partial(example.System, xp, case.handle, *a.arrays, hermitian=True), case.machine.synchronize)
    return Contest(ours, {"csric02, SpSV, SpMV": peer}, a.nbytes + 2 * b.nbytes, wall=True)


ROWS = [Row("pcg", pcg, ["lap3d", "box27", "Dubcova1"], {"cuda": Target("the same loop on csric02, SpSV, SpMV", 1.3)})]
