"""The means with which a row sets up one workload in one precision."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import count
from typing import Any, TypeVar

from numpy.typing import DTypeLike

from benchmarks import workloads
from benchmarks.contests import Action, Array
from benchmarks.machines import Machine
from benchmarks.precisions import Precision
from sdcz import cusparse

T = TypeVar("T")


class Case(ExitStack):
    """Whatever is pushed on this stack is released when the case ends."""

    def __init__(self, machine: Machine, workload: str, precision: Precision) -> None:
        super().__init__()
        self.machine, self.precision = machine, precision
        self.workload, _, self.variant = workload.partition("/")
        self._seeds = count(1)

    @property
    def on_gpu(self) -> bool:
        return self.machine.backend == "cuda"

    @property
    def matrix(self) -> workloads.Matrix:
        """The sparse workload. Other cases share it, so copy what a routine overwrites."""
        return workloads.sparse(self.machine, self.workload, self.precision)

    def empty(self, length: int, dtype: DTypeLike | None = None) -> Array:
        return self.machine.xp.empty(length, self.precision.dtype if dtype is None else dtype)

    def random(self, length: int) -> Array:
        """Uniform in -1..1, and the same on every run."""
        values = self.empty(length)
        self.machine.loop("randomize", self.precision, length, next(self._seeds), values)
        return values

    def keep(self, value: T) -> T:
        """Keep alive what a peer knows only by its address."""
        self.callback(lambda: value)
        return value

    def ours(self, name: str, *args: object) -> Action:
        """A prepared call of a name in `sdcz.cusparse`, with <t> for the precision and the handle left out."""
        return partial(getattr(cusparse, self.precision.spell(name)), self.handle, *args)

    @cached_property
    def handle(self) -> cusparse.cusparseHandle_t:
        handle: cusparse.cusparseHandle_t = created(cusparse.cusparseHandle_t, cusparse.cusparseCreate)
        if self.on_gpu:
            cusparse.cusparseSetStream(handle, self.machine.stream_address)
        return handle

    @cached_property
    def descr(self) -> cusparse.cusparseMatDescr_t:
        """General, lower, non-unit and 0-based."""
        return created(cusparse.cusparseMatDescr_t, cusparse.cusparseCreateMatDescr)


def created(kind: Callable[[], T], create: Callable[[T], Any]) -> T:
    """A new opaque object of sdcz's, which the garbage collector destroys."""
    value = kind()
    create(value)
    return value
