"""Routines that come in two steps, an analysis and its uses, and the sides that time either step."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

import sdcz
from benchmarks.cases import Case, created
from benchmarks.contests import Action, Array, Side
from sdcz import cusparse


class Analysed(Protocol):
    analyse: Action
    use: Action

    def renew(self) -> None:
        """Start again from an empty info object."""


class OurAnalysis:
    """A routine of sdcz's such as csrsv2. `args` come between the handle and the info in its size query."""

    def __init__(self, case: Case, routine: str, args: Sequence[object], use: Callable[[Any, Array], Action]) -> None:
        self._case, self._routine, self._args, self._prepare_use = case, routine, args, use
        self.renew()

    def renew(self) -> None:
        case, routine, size = self._case, self._routine, sdcz.Ref()
        create = getattr(cusparse, f"cusparseCreate{routine.capitalize()}Info")
        info = created(getattr(cusparse, f"{routine}Info_t"), create)
        case.ours(f"cusparse<t>{routine}_bufferSize", *self._args, info, size)()
        buffer = case.empty(size.value, np.uint8)
        policy = cusparse.CUSPARSE_SOLVE_POLICY_USE_LEVEL
        self.analyse = case.ours(f"cusparse<t>{routine}_analysis", *self._args, info, policy, buffer)
        self.use = self._prepare_use(info, buffer)


def timing_use(routine: Analysed, check: Action, restore: Action | None = None) -> Side:
    """`restore` brings back the inputs that a use overwrites."""
    if restore:
        restore()
    routine.analyse()
    return Side(routine.use, check, restore)


def timing_analysis(routine: Analysed, check: Action, restore: Action | None = None) -> Side:
    """The analysis and the first use, less a steady use, so that work put off until the first use still counts."""

    def use() -> None:
        if restore:
            restore()  # inside both timings, so it cancels
        routine.use()

    def first() -> None:
        routine.analyse()
        use()

    return Side(first, check, routine.renew, steady=use)
