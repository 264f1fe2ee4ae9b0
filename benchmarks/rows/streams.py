"""Routines that touch each element once, and so are bound by memory."""

from functools import partial

import numpy as np

from benchmarks import batches
from benchmarks.cases import Case
from benchmarks.checks import verify
from benchmarks.contests import Contest, Row, Side, Target
from benchmarks.peers.dense import cublas
from sdcz import cublas_mfs, magma

GEMV = [f"{size}/{op}" for op in "NT" for size in ("16x200k", "64x10k", "256x1k", "512x200")]
STREAMED_BYTES = 1 << 30


def gemv(case: Case) -> Contest:
    (n, _, count), op = batches.shape_of(case), case.variant
    a, x, y = (batches.random(case, n, cols, count) for cols in (n, 1, 1))
    one, zero = (np.full(count, value, case.precision.dtype) for value in (1, 0))
    alpha, beta = case.machine.put(one), case.machine.put(zero)
    check = partial(batches.check_product, case, a, x.values, y.values, op)

    def vendor() -> Side:
        arguments = ("NT".index(op), n, n, one, a.table, n, x.table, 1, zero, y.table, 1, count)
        return Side(cublas(case).prepare("gemvBatched", *arguments), check)

    arguments = (op, n, n, alpha, a.table, n, x.table, 1, beta, y.table, 1, count)
    ours = Side(partial(cublas_mfs.gemv_batched, case.machine.stream_address, *arguments), check)
    return Contest(ours, {"cuBLAS": vendor}, a.values.nbytes + 2 * x.values.nbytes, [y.values])


def _count(case: Case, elements: int) -> int:
    """How many members of so many elements make up the streamed bytes."""
    return max(1, int(STREAMED_BYTES * case.machine.scale) // (elements * case.precision.size))


def _ger(case: Case, n: int = 256) -> Contest:
    count = _count(case, n * n)
    a, x, y = (batches.random(case, n, cols, count) for cols in (n, 1, 1))
    updated, restore = batches.overwritten(case, a)
    alpha = case.machine.put(np.ones(count, case.precision.dtype))
    arguments = (n, n, alpha, x.table, 1, y.table, 1, updated.table, n, count)
    run = partial(cublas_mfs.ger_batched, case.machine.stream_address, *arguments)
    check = partial(verify, case, "check_outer_product", a.values.size, n, a.values, x.values, y.values, updated.values)
    return Contest(Side(run, check, restore), {}, 2 * (a.values.nbytes + x.values.nbytes))


def _copy(case: Case, n: int = 4096) -> Contest:
    x, y = (batches.random(case, n, 1, _count(case, 2 * n)) for _ in range(2))
    arguments = (n, x.table, 1, y.table, 1, x.count)
    run = partial(cublas_mfs.copy_batched, case.machine.stream_address, *arguments, dtype=case.precision.dtype)
    check = partial(verify, case, "check_blocks", x.values.size, n, 1, n, 0, x.values, y.values)
    return Contest(Side(run, check), {}, 2 * x.values.nbytes, [y.values])


def _swapdblk(case: Case, n: int = 256, size: int = 64) -> Contest:
    """Between the diagonals and packed blocks, as MAGMA's QR solver does."""
    count = _count(case, 2 * n * size)
    a, b = batches.random(case, n, n, count), batches.random(case, size, n, count)
    (new_a, restore_a), (new_b, restore_b) = batches.overwritten(case, a), batches.overwritten(case, b)
    queue = magma.magma_queue_t()
    magma.magma_queue_create_from_cuda(0, case.machine.stream_address, None, None, queue)
    swap = getattr(magma, f"magmablas_{case.precision.letter.lower()}swapdblk_batched")

    def check() -> None:
        for diagonal, packed in ((a, new_b), (new_a, b)):
            verify(case, "check_blocks", b.values.size, size, n, n, size, diagonal.values, packed.values)

    run = partial(swap, n, size, new_a.table, n, 1, new_b.table, size, 0, count, queue)
    return Contest(Side(run, check, lambda: (restore_a(), restore_b())), {}, 4 * b.values.nbytes)


def _axpyi(case: Case) -> Contest:
    n = _count(case, 2)
    x, y, total, indices = case.random(n), case.random(n), case.empty(n), case.empty(n, np.int32)
    case.machine.loop("count_up", case.precision, n, indices)
    run, check = case.ours("cusparse<t>axpyi", n, 1.0, x, indices, total, 0), partial(verify, case, "check_sum", n)
    side = Side(run, partial(check, x, y, total), partial(case.machine.copy, total, y))
    return Contest(side, {}, 3 * x.nbytes + indices.nbytes)


_STREAMS = {"ger": _ger, "copy": _copy, "swapdblk": _swapdblk, "axpyi": _axpyi}


def stream(case: Case) -> Contest:
    return _STREAMS[case.workload](case)


ROWS = [
    Row("gemv", gemv, GEMV, {"cuda": Target("cuBLAS gemvBatched", 1.1)}),
    Row("stream", stream, list(_STREAMS), {"cuda": Target("the floor", 0.75)}),
]
