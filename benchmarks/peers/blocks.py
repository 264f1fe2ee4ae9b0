"""The vendor's routines for BSR, which keep their old names and arguments."""

import numpy as np

from benchmarks.cases import Case
from benchmarks.contests import Action
from benchmarks.peers.cusparse import Cusparse

SIGNATURES = {
    "cusparse<t>bsrmv": "piiiiipppppippp",
    **{f"cusparse{verb}{name}Info": "p" for verb in ("Create", "Destroy") for name in ("Bsrsv2", "Bsrilu02")},
    "cusparse<t>bsrsv2_bufferSize": "piiiippppipp",
    "cusparse<t>bsrsv2_analysis": "piiiippppipip",
    "cusparse<t>bsrsv2_solve": "piiiipppppipppip",
    "cusparse<t>bsrilu02_bufferSize": "piiippppipp",
    "cusparse<t>bsrilu02_analysis": "piiippppipip",
    "cusparse<t>bsrilu02": "piiippppipip",
}


class BlockRoutines(Cusparse):
    """`sizes` are a routine's arguments between the handle and alpha or the descriptor, and `matrix` those after it."""

    def __init__(self, case: Case) -> None:
        super().__init__(case, SIGNATURES)

    def bsrmv(self, sizes: tuple[int, ...], matrix: tuple[object, ...], x: object, y: object) -> Action:
        return self.prepare("cusparse<t>bsrmv", self.handle, *sizes, self.one, self.descr(), *matrix, x, self.zero, y)

    def bsrilu02(self, sizes: tuple[int, ...], matrix: tuple[object, ...], policy: int) -> Action:
        args = (self.handle, *sizes, self.descr(), *matrix)
        info, buffer = self._analyse("bsrilu02", args, policy)
        return self.prepare("cusparse<t>bsrilu02", *args, info, policy, buffer)

    def bsrsv2(self, sizes: tuple[int, ...], matrix: tuple[object, ...], b: object, x: object, policy: int) -> Action:
        head, operand = (self.handle, *sizes), (self.descr(), *matrix)
        info, buffer = self._analyse("bsrsv2", (*head, *operand), policy)
        return self.prepare("cusparse<t>bsrsv2_solve", *head, self.one, *operand, info, b, x, policy, buffer)

    def _analyse(self, routine: str, args: tuple[object, ...], policy: int) -> tuple[int, object]:
        info = self.own(*(f"cusparse{verb}{routine.capitalize()}Info" for verb in ("Create", "Destroy")))
        buffer = self.buffer(self.query(f"cusparse<t>{routine}_bufferSize", *args, info, dtype=np.intc))
        self.call(f"cusparse<t>{routine}_analysis", *args, info, policy, buffer)
        return info, buffer
