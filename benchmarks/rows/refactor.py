"""Sparse LU refactorization. Both sides get the factors and permutations of `sdcz.rf.first_factorization`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from benchmarks import workloads
from benchmarks.cases import Case, created
from benchmarks.contests import Action, Array, Contest, Row, Side, Target, WrongAnswer
from benchmarks.peers import cudss, cusolver_rf
from benchmarks.peers.klu import Klu
from sdcz import cusolver, rf

GRIDS = {"lap2d_100": 100, "lap2d_300": 300}
SUCCESSORS = {"ACTIVSg200_AC_10": "ACTIVSg200_AC_11"}
REAL = (*SUCCESSORS, "add32", "adder_dcop_05", "bips98_606")
MEMBERS = 256
BACKWARD_ERROR = 1e-11  # normwise


@dataclass(frozen=True)
class Sequence:
    """SciPy's CSR arrays with one pattern: one that was factored, and one to refactor."""

    first: Any
    second: Any
    factors: rf.Factors

    @property
    def factor_bytes(self) -> int:
        return 8 * int(self.factors.L.nnz + self.factors.U.nnz - self.first.shape[0])


def _rescaled(a: Any, seed: int) -> Any:
    """Every value changes, but the pivots stay as good as they were."""
    left, right = np.random.default_rng(seed).uniform(0.8, 1.25, (2, a.shape[0]))
    values = a.data * np.repeat(left, np.diff(a.indptr)) * right[a.indices]
    return scipy.sparse.csr_array((values, a.indices, a.indptr), a.shape)


def _sequence(case: Case) -> Sequence:
    machine, name = case.machine, case.workload
    if ("rf", name) not in machine.cache:
        if name in GRIDS:
            side = round(GRIDS[name] * min(1.0, 10 * machine.scale) ** 0.5)  # in full on the CPU too
            first = workloads.stencil(machine, case.precision, side, 2, 1).on_host(machine)
        else:
            first = workloads.read(machine.matrices, name)
        second = workloads.read(machine.matrices, SUCCESSORS[name]) if name in SUCCESSORS else _rescaled(first, 0)
        machine.cache["rf", name] = Sequence(first, second, rf.first_factorization(first))
    found: Sequence = machine.cache["rf", name]
    return found


def _in_turn(*actions: Action) -> Action:
    return lambda: [action() for action in actions]


class Solver:
    """A handle of sdcz's or of the vendor's, set up and analysed. With `members` it is a batch."""

    def __init__(self, case: Case, prepare: Callable[..., Action], handle: object, members: int = 0) -> None:
        self.case, self.handle, self.count = case, handle, [members] if members else []
        self._prepare, self._prefix = prepare, "cusolverRfBatch" if members else "cusolverRf"
        sequence, put = _sequence(case), case.machine.put
        a, (lower, upper, p, q) = sequence.first, sequence.factors
        self.n = a.shape[0]
        values = [a.data] * members or a.data
        factors = [each for part in (lower, upper) for each in (part.nnz, part.indptr, part.indices, part.data)]
        self.prepare("SetupHost", *self.count, self.n, a.nnz, a.indptr, a.indices, values, *factors, p, q, handle)()
        self.prepare("Analyze", handle)()
        self.pattern, self.orders = (a.nnz, put(a.indptr), put(a.indices)), (put(p), put(q))
        self.temp = case.empty(self.n)

    def prepare(self, step: str, *args: object) -> Action:
        return self._prepare(self._prefix + step, *args)

    def refactor_values(self, values: Array) -> Action:
        reset = self.prepare("ResetValues", *self.count, self.n, *self.pattern, values, *self.orders, self.handle)
        return _in_turn(reset, self.prepare("Refactor", self.handle))

    def refactor(self, a: Any) -> Action:
        return self.refactor_values(self.case.machine.put(a.data))

    def solve(self, x: Array) -> Action:
        return self.prepare("Solve", self.handle, *self.orders, 1, self.temp, self.n, x, self.n)


def _ours(case: Case, members: int = 0) -> Solver:
    handle = created(cusolver.cusolverRfHandle_t, cusolver.cusolverRfCreate)
    return Solver(case, lambda name, *args: partial(getattr(cusolver, name), *args), handle, members)


def _vendor(case: Case, algorithms: tuple[int, int]) -> Solver:
    return Solver(case, *cusolver_rf.open_handle(case, algorithms))


def _check(a: Any, x: Array, b: Array) -> None:
    scale = abs(a).sum(axis=1).max() * abs(x).max() + abs(b).max()
    if not (error := abs(a @ x - b).max() / scale) <= BACKWARD_ERROR:
        raise WrongAnswer(f"the backward error is {error:.1e}")


def _right_side(a: Any) -> Array:
    return a @ np.random.default_rng(1).uniform(1, 2, a.shape[0])


def single(case: Case, *, solving: bool) -> Contest:
    machine, sequence = case.machine, _sequence(case)
    b = _right_side(sequence.second)
    x, given = machine.put(b), machine.put(b)
    restore = partial(machine.copy, x, given)

    def side(solver: Solver | Klu | cudss.Cudss, ordered: Callable[[Action], Action] = lambda action: action) -> Side:
        refactor, solve = ordered(solver.refactor(sequence.second)), ordered(solver.solve(x))
        undo = ordered(solver.refactor(sequence.first))

        def check() -> None:
            _check(sequence.second, machine.get(x), b)

        if solving:
            refactor()
            return Side(solve, check, restore)
        return Side(refactor, _in_turn(restore, solve, check, undo))

    def vendor(algorithms: tuple[int, int]) -> Side:
        return side(_vendor(case, algorithms), partial(cusolver_rf.on_stream, case))

    def successor(settings: dict[int, int]) -> Side:
        return side(cudss.Cudss(case, sequence.first, given, settings))

    peers: dict[str, Callable[[], Side]] = {"klu_refactor": lambda: side(Klu(case, sequence.first, sequence.factors))}
    if case.on_gpu:
        peers = {name: partial(vendor, each) for name, each in cusolver_rf.ALGORITHMS.items()}
    floor_bytes = sequence.factor_bytes * 3 // 2 + (2 * b.nbytes if solving else 12 * sequence.first.nnz)
    rivals = {name: partial(successor, each) for name, each in cudss.ALGORITHMS.items()}
    return Contest(side(_ours(case)), peers, floor_bytes, graphs=False, rivals=rivals)


def batch(case: Case) -> Contest:
    machine, sequence = case.machine, _sequence(case)
    matrices = [_rescaled(sequence.second, seed) for seed in range(MEMBERS)]
    b = np.array([_right_side(a) for a in matrices])
    values, x, given = machine.put(np.array([a.data for a in matrices])), machine.put(b), machine.put(b)
    restore = partial(machine.copy, x, given)

    def check() -> None:
        for member in zip(matrices, machine.get(x), b, strict=True):
            _check(*member)

    def calls(solver: Solver, count: int) -> Action:
        steps = [step for j in range(count) for step in (solver.refactor_values(values[j]), solver.solve(x[j]))]
        return cusolver_rf.on_stream(case, _in_turn(*steps))

    def time_of_one(solver: Solver) -> float:
        return min(map(machine.time, [calls(solver, 1)] * 3))

    def vendor() -> Side:
        """Its algorithms race on one member, since the slowest takes seconds for all."""
        fastest = min((_vendor(case, each) for each in cusolver_rf.ALGORITHMS.values()), key=time_of_one)
        return Side(calls(fastest, MEMBERS), check, restore)

    solver = _ours(case, MEMBERS)
    ours = Side(_in_turn(solver.refactor_values(values), solver.solve(x)), check, restore)
    return Contest(ours, {"cusolverRf": vendor}, values.nbytes + MEMBERS * sequence.factor_bytes + 2 * b.nbytes)


ROWS = [
    Row(
        "rf_refactor",
        partial(single, solving=False),
        (*GRIDS, *REAL),
        {"cuda": Target("cusolverRf", 2, "cuDSS"), "cpu": Target("KLU's refactor", 1.0)},
        "D",
    ),
    Row("rf_solve", partial(single, solving=True), (*GRIDS, *REAL), {"cuda": Target("cusolverRf", 1.0, "cuDSS")}, "D"),
    Row("rf_batch", batch, REAL, {"cuda": Target(f"{MEMBERS} single cusolverRf calls", 50)}, "D"),
]
