"""Incomplete factorizations."""

from collections.abc import Callable
from functools import partial

from benchmarks import checks
from benchmarks.analyses import OurAnalysis, timing_analysis, timing_use
from benchmarks.cases import Case
from benchmarks.contests import Contest, Row, Side, Target
from benchmarks.peers import cusparse as vendor
from benchmarks.peers import mkl, serial
from benchmarks.workloads import DEFINITE, SOLVABLE, Matrix
from sdcz.cusparse import CUSPARSE_SOLVE_POLICY_USE_LEVEL as USE_LEVEL

WORKLOADS = [*(f"{name}/ilu0" for name in SOLVABLE), *(f"{name}/ic0" for name in DEFINITE)]


def factor(case: Case, timed: Callable[..., Side]) -> Contest:
    a, cholesky = case.matrix, case.variant == "ic0"
    routine = "csric02" if cholesky else "csrilu02"
    work = Matrix(case.empty(a.nnz), a.ptr, a.ind)
    check = partial(checks.factors, case, a, work.val, cholesky=cholesky)
    restore = partial(case.machine.copy, work.val, a.val)
    restore()
    args = (a.rows, a.nnz, case.descr, *work.arrays)
    ours = OurAnalysis(
        case, routine, args, lambda info, buffer: case.ours(f"cusparse<t>{routine}", *args, info, USE_LEVEL, buffer)
    )

    def peer(policy: int) -> Side:
        return timed(vendor.Factorization(vendor.Cusparse(case), routine, work, policy), check, restore)

    # The analysis row times one call under the same policy on both sides. The factor row gives the peer its choice.
    policies = vendor.POLICIES if timed is timing_use else {"USE_LEVEL": int(USE_LEVEL)}
    peers: dict[str, Callable[[], Side]] = {name: partial(peer, policy) for name, policy in policies.items()}
    if not case.on_gpu:
        peers = {"C loop": lambda: Side(serial.factorization(case, case.variant, work), check, restore)}
    entries = a.triangle_nnz if cholesky else a.nnz
    floor_bytes = a.ptr.nbytes + entries * (4 + (2 * case.precision.size if timed is timing_use else 0))
    rivals = {} if cholesky else mkl.ilu0(case, a, work.val, check)
    return Contest(timed(ours, check, restore), peers, floor_bytes, [work.val], rivals=rivals)


ROWS = [
    Row(
        "factor_analysis",
        partial(factor, timed=timing_analysis),
        WORKLOADS,
        {"cuda": Target("csrilu02_analysis, csric02_analysis", 5)},
    ),
    Row(
        "factor",
        partial(factor, timed=timing_use),
        WORKLOADS,
        {"cuda": Target("csrilu02, csric02", 1.5), "cpu": Target("a plain serial C loop", 0.95, "MKL")},
    ),
]
