"""Matrices in blocks: random, diagonally dominant ones on the pattern of a 7-point Laplacian."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import scipy.sparse

from benchmarks import checks, workloads
from benchmarks.analyses import OurAnalysis, timing_use
from benchmarks.cases import Case
from benchmarks.contests import Array, Contest, Row, Side, Target
from benchmarks.peers import mkl, returning
from benchmarks.peers.blocks import BlockRoutines
from benchmarks.peers.cusparse import POLICIES
from benchmarks.workloads import Matrix
from sdcz.cusparse import CUSPARSE_DIRECTION_COLUMN, CUSPARSE_DIRECTION_ROW
from sdcz.cusparse import CUSPARSE_OPERATION_NON_TRANSPOSE as PLAIN
from sdcz.cusparse import CUSPARSE_SOLVE_POLICY_USE_LEVEL as USE_LEVEL

GRID_SIDE = 64
DIRECTIONS = {"rows": CUSPARSE_DIRECTION_ROW, "columns": CUSPARSE_DIRECTION_COLUMN}
BLOCKS = {f"{size}x{size}_by_{name}": (size, code) for size in (2, 3, 4, 5, 8) for name, code in DIRECTIONS.items()}


@dataclass(frozen=True)
class BlockMatrix(Matrix):
    """`rows` and `nnz` count blocks."""

    size: int
    direction: int

    @property
    def length(self) -> int:
        return self.rows * self.size

    @property
    def by_rows(self) -> int:
        return int(self.direction == CUSPARSE_DIRECTION_ROW)


def _matrix(case: Case) -> BlockMatrix:
    machine, (size, direction) = case.machine, BLOCKS[case.workload]
    if ("block pattern",) not in machine.cache:
        side = round(GRID_SIDE * machine.scale ** (1 / 3))
        machine.cache["block pattern",] = workloads.stencil(machine, case.precision, side, 3, 1)
    pattern = machine.cache["block pattern",]
    a = BlockMatrix(case.random(pattern.nnz * size * size), pattern.ptr, pattern.ind, size, direction)
    machine.loop("strengthen_diagonal", case.precision, a.length, *a.arrays, size)
    return a


def _check_product(case: Case, a: BlockMatrix, x: Array, y: Array, lower: bool = False) -> None:
    checks.verify(case, "check_block_product", a.length, *a.arrays, a.size, a.by_rows, int(lower), x, y)


def bsrmv(case: Case) -> Contest:
    a = _matrix(case)
    x, y = case.random(a.length), case.empty(a.length)
    check = partial(_check_product, case, a, x)
    sizes, matrix = (a.direction, PLAIN, a.rows, a.rows, a.nnz), (*a.arrays, a.size)
    ours = case.ours("cusparse<t>bsrmv", *sizes, 1.0, case.descr, *matrix, x, 0.0, y)
    peers: dict[str, Callable[[], Side]]
    if case.on_gpu:
        peers = {"bsrmv": lambda: Side(BlockRoutines(case).bsrmv(sizes, matrix, x, y), partial(check, y))}
    else:
        blocks = a.val.reshape(-1, a.size, a.size)  # SciPy stores them by rows only
        host = scipy.sparse.bsr_array((blocks if a.by_rows else blocks.transpose(0, 2, 1).copy(), a.ind, a.ptr))
        peers = {"A @ x": partial(returning, lambda: host @ x, check)}
    rivals = mkl.product(case, a, x, y, partial(check, y), blocks=(a.size, bool(a.by_rows)))
    return Contest(Side(ours, partial(check, y)), peers, a.nbytes + 2 * x.nbytes, [y], rivals=rivals)


def bsrilu02(case: Case) -> Contest:
    a = _matrix(case)
    work = case.empty(len(a.val))
    restore = partial(case.machine.copy, work, a.val)
    count = a.length * a.size
    check = partial(checks.verify, case, "check_block_factors", count, *a.arrays, a.size, a.by_rows, work)
    sizes, matrix = (a.direction, a.rows, a.nnz), (work, a.ptr, a.ind, a.size)
    args = (*sizes, case.descr, *matrix)
    ours = OurAnalysis(
        case, "bsrilu02", args, lambda info, buffer: case.ours("cusparse<t>bsrilu02", *args, info, USE_LEVEL, buffer)
    )

    def peer(policy: int) -> Side:
        return Side(BlockRoutines(case).bsrilu02(sizes, matrix, policy), check, restore)

    peers = {name: partial(peer, policy) for name, policy in POLICIES.items()}
    return Contest(timing_use(ours, check, restore), peers, a.nbytes + a.val.nbytes)


def bsrsv2(case: Case) -> Contest:
    a = _matrix(case)
    b, x = case.random(a.length), case.empty(a.length)
    check = partial(_check_product, case, a, x, b, lower=True)
    sizes, matrix = (a.direction, PLAIN, a.rows, a.nnz), (*a.arrays, a.size)
    solve = partial(case.ours, "cusparse<t>bsrsv2_solve", *sizes, 1.0, case.descr, *matrix)
    ours = OurAnalysis(
        case, "bsrsv2", (*sizes, case.descr, *matrix), lambda info, buffer: solve(info, b, x, USE_LEVEL, buffer)
    )

    def peer(policy: int) -> Side:
        return Side(BlockRoutines(case).bsrsv2(sizes, matrix, b, x, policy), check)

    peers = {name: partial(peer, policy) for name, policy in POLICIES.items()}
    values = (a.nnz - a.rows) // 2 * a.size**2 + a.length * (a.size + 1) // 2
    floor_bytes = values * case.precision.size + 4 * a.triangle_nnz + a.ptr.nbytes + 2 * b.nbytes
    return Contest(timing_use(ours, check), peers, floor_bytes, [x])


SOLVE_STEPS = {"bsrilu02": bsrilu02, "bsrsv2_solve": bsrsv2}
ROWS = [
    Row("bsrmv", bsrmv, list(BLOCKS), {"cuda": Target("bsrmv", 1.1), "cpu": Target("SciPy", 1.3, "MKL")}),
    Row(
        "block_solve",
        lambda case: SOLVE_STEPS[case.variant](case),
        [f"{blocks}/{step}" for step in SOLVE_STEPS for blocks in BLOCKS],
        {"cuda": Target("bsrilu02, bsrsv2_solve", 1.2)},
    ),
]
