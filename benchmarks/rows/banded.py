"""Tridiagonal systems, which are random and diagonally dominant so that every solver can take them."""

from functools import partial
from typing import Any

from scipy.linalg import get_lapack_funcs

from benchmarks import checks
from benchmarks.cases import Case
from benchmarks.contests import Contest, Row, Side, Target
from benchmarks.peers.cusparse import Cusparse

ROWS_OF_ONE = 1 << 24
ROUTINES = {"pivoting": "gtsv2", "no_pivoting": "gtsv2_nopivot"}
SIGNATURES = {
    **{f"cusparse<t>{name}{step}": "piippppip" for name in ROUTINES.values() for step in ("", "_bufferSizeExt")},
    **{f"cusparse<t>gtsv2StridedBatch{step}": "pippppiip" for step in ("", "_bufferSizeExt")},
}


class Systems:
    """`count` systems of order m. Each side solves in `x`, which is first restored from `b`."""

    def __init__(self, case: Case, m: int, count: int) -> None:
        self.case, self.m = case, m
        self.bands = [case.random(m * count) for _ in range(3)]
        case.machine.loop("make_dominant", case.precision, m * count, m, *self.bands)
        self.b, self.x = case.random(m * count), case.empty(m * count)
        self.restore = partial(case.machine.copy, self.x, self.b)

    def check(self) -> None:
        checks.verify(self.case, "check_tridiagonal", self.x.size, self.m, *self.bands, self.x, self.b)

    def contest(self, routine: str, *args: object) -> Contest:
        name = f"cusparse<t>{routine}"
        ours = Side(self.case.ours(name, *args, None), self.check, self.restore)
        peers = {routine: partial(self._vendor, name, *args)} if self.case.on_gpu else {"gtsv": self._lapack}
        return Contest(ours, peers, 5 * self.x.nbytes)

    def _vendor(self, name: str, *args: object) -> Side:
        vendor = Cusparse(self.case, SIGNATURES)
        buffer = vendor.buffer(vendor.query(f"{name}_bufferSizeExt", vendor.handle, *args))
        return Side(vendor.prepare(name, vendor.handle, *args, buffer), self.check, self.restore)

    def _lapack(self) -> Side:
        """It overwrites the diagonals, and gets its copies of them free."""
        dl, d, du = copies = [band.copy() for band in self.bands]

        def restore() -> None:
            for copy, given in zip([*copies, self.x], [*self.bands, self.b], strict=True):
                copy[:] = given

        overwrite = {f"overwrite_{name}": True for name in ("dl", "d", "du", "b")}
        gtsv: Any = get_lapack_funcs("gtsv", [d])
        solve = partial(gtsv, dl[1:], d, du[:-1], self.x, **overwrite)
        return Side(solve, self.check, restore)


def gtsv(case: Case) -> Contest:
    m = round(ROWS_OF_ONE * case.machine.scale)
    systems = Systems(case, m, 1)
    return systems.contest(ROUTINES[case.workload], m, 1, *systems.bands, systems.x, m)


def gtsv_batch(case: Case) -> Contest:
    m, count = map(int, case.workload.split("x"))
    count = max(round(count * case.machine.scale), 1)
    systems = Systems(case, m, count)
    return systems.contest("gtsv2StridedBatch", m, *systems.bands, systems.x, count, m)


ROWS = [
    Row("gtsv", gtsv, list(ROUTINES), {"cuda": Target("gtsv2, gtsv2_nopivot", 2), "cpu": Target("LAPACK", 0.95)}),
    Row("gtsv_batch", gtsv_batch, ["512x32768", "64x262144", "300x50000"], {"cuda": Target("gtsv2StridedBatch", 2.5)}),
]
