"""LU factorization, inverses and least squares of dense matrices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from benchmarks import batches
from benchmarks.batches import Batch
from benchmarks.cases import Case, created
from benchmarks.contests import Action, Array, Contest, Row, Side, Target, WrongAnswer
from benchmarks.peers import mkl, returning
from benchmarks.peers.dense import cublas, cusolver
from sdcz import musolver

SMALL = ["4x1M", "8x500k", "16x200k", "23x100k", "32x50k"]
MEDIUM = ["64x10k", "100x5k", "128x4k", "256x1k", "512x200"]
TALL = ["16x8x100k", "32x16x50k", "128x32x5k", "512x64x500"]
SINGLE = [f"{n}/{routine}" for routine in ("getrf", "getrs") for n in (64, 256, 1024, 4096)]
Peers = dict[str, Callable[[], Side]]


def _ours(case: Case, name: str, *args: object) -> Action:
    handle = created(musolver.musolverDnHandle_t, musolver.musolverDnCreate)
    musolver.musolverDnSetStream(handle, case.machine.stream_address)
    return partial(getattr(musolver, case.precision.spell(f"musolverDn<t>{name}")), handle, *args)


def _lapack(case: Case, name: str) -> Any:
    return getattr(linalg.lapack, case.precision.letter.lower() + name)


def _factored(case: Case, a: Batch) -> tuple[Batch, Array, Array, Side]:
    """Room for the factors, pivots and info, and our side of computing them."""
    n, (lu, restore) = a.rows, batches.overwritten(case, a)
    pivots, info = case.empty(n * a.count, np.int32), case.empty(a.count, np.int32)
    run = _ours(case, "getrfBatched", n, n, lu.table, n, pivots, n, info, a.count, None)
    return lu, pivots, info, Side(run, partial(batches.check_factors, case, a, lu, pivots, info), restore)


def _check_determinants(lu: Batch, ours: Side, result: Any) -> None:
    assert ours.restore
    ours.restore()
    ours.run()
    wanted = np.log(abs(np.diagonal(lu.stack, axis1=1, axis2=2))).sum(axis=1)
    if not np.median(abs(result.logabsdet - wanted)) < 1e-3:
        raise WrongAnswer("the determinants differ")


def getrf_batched(case: Case) -> Contest:
    n, _, count = batches.shape_of(case)
    a = batches.random(case, n, n, count)
    lu, pivots, info, ours = _factored(case, a)

    def vendor() -> Side:
        return Side(cublas(case).prepare("getrfBatched", n, lu.table, n, pivots, info, count), ours.check, ours.restore)

    def check_loop(results: list[Any]) -> None:
        _, swaps, infos = zip(*results, strict=True)
        batches.check_factors(case, a, lu, np.concatenate(swaps) + 1, np.array(infos, np.int32))

    def loop() -> Side:
        getrf, members = _lapack(case, "getrf"), list(lu.stack)
        side = returning(lambda: [getrf(each, True) for each in members], check_loop)
        return Side(side.run, side.check, ours.restore)

    slogdet = partial(returning, lambda: np.linalg.slogdet(a.stack), partial(_check_determinants, lu, ours))
    peers: Peers = {"cuBLAS": vendor} if case.on_gpu else {"slogdet": slogdet, "getrf": loop}
    rivals = mkl.batched(case, ours, "getrf", n, n, lu.values, n, n * n, pivots, n, count, info)
    return Contest(ours, peers, 2 * a.values.nbytes + pivots.nbytes + info.nbytes, [pivots, info], rivals=rivals)


def getri(case: Case) -> Contest:
    n, _, count = batches.shape_of(case)
    a = batches.random(case, n, n, count)
    lu, pivots, info, factoring = _factored(case, a)
    case.machine.copy(lu.values, a.values)
    factoring.run()
    factoring.check()
    x, restore = batches.overwritten(case, lu)
    check_inverse = partial(batches.check_inverse, case, lu, pivots)
    check, check_right = partial(check_inverse, x, on_left=True), partial(check_inverse, x, on_left=False)

    def vendor() -> Side:
        run = cublas(case).prepare("getriBatched", n, lu.table, n, pivots, x.table, n, info, count)
        return Side(run, check_right)

    def loop() -> Side:
        invert, members = _lapack(case, "getri"), list(zip(x.stack, pivots.reshape(count, n) - 1, strict=True))
        return Side(lambda: [invert(each, swaps, 64 * n, True) for each, swaps in members], check, restore)

    def check_returned(result: Array) -> None:
        check_inverse(batches.returned(a, result), on_left=False)

    inv = partial(returning, lambda: np.linalg.inv(a.stack), check_returned)
    peers: Peers = {"cuBLAS": vendor} if case.on_gpu else {"inv": inv, "getri": loop}
    ours = Side(_ours(case, "getriBatched", n, x.table, n, pivots, n, info, count), check, restore)
    # Out of place, since MKL 2026.2's batch in place gives wrong inverses on two threads.
    like = Side(ours.run, check_right)
    rivals = mkl.batched(case, like, "getri_oop", n, lu.values, n, n * n, pivots, n, x.values, n, n * n, count, info)
    return Contest(ours, peers, 2 * a.values.nbytes + pivots.nbytes + info.nbytes, [x.values], rivals=rivals)


def gels(case: Case) -> Contest:
    m, n, count = batches.shape_of(case)
    a, b = batches.random(case, m, n, count), batches.random(case, m, 1, count)
    (qr, restore_a), (x, restore_b) = batches.overwritten(case, a), batches.overwritten(case, b)
    info = case.empty(count, np.int32)
    check = partial(batches.check_least_squares, case, a, b.values)
    side = partial(Side, check=partial(check, x.values), restore=lambda: (restore_a(), restore_b()))

    def vendor() -> Side:
        arrays = (qr.table, m, x.table, m, np.zeros(1, np.int32), info)
        return side(cublas(case).prepare("gelsBatched", 0, m, n, 1, *arrays, count))

    def loop() -> Side:
        solve, members = _lapack(case, "gels"), list(zip(qr.stack, x.stack, strict=True))
        return side(lambda: [solve(each, rhs, "N", 64 * m, True, True) for each, rhs in members])

    def by_qr() -> Array:
        r: Array = np.linalg.qr(np.concatenate([a.stack, b.stack], axis=2), mode="r")
        return np.linalg.solve(r[:, :n, :n], r[:, :n, n:]).ravel()

    peers: Peers = {"cuBLAS": vendor} if case.on_gpu else {"gels": loop, "qr": partial(returning, by_qr, check)}
    ours = _ours(case, "gelsBatched", musolver.MUBLAS_OP_N, m, n, 1, qr.table, m, x.table, m, info, count, None)
    rivals = mkl.batched(case, side(ours), "gels", b"N", m, n, 1, qr.values, m, m * n, x.values, m, m, count, info)
    return Contest(side(ours), peers, 2 * (a.values.nbytes + b.values.nbytes) + info.nbytes, rivals=rivals)


def getrf(case: Case) -> Contest:
    n = round(int(case.workload) * case.machine.scale**0.5)
    a = batches.random(case, n, n, 1)
    lu, pivots, info, batched = _factored(case, a)
    ours = Side(_ours(case, "getrf", n, n, lu.values, n, pivots, info, None), batched.check, batched.restore)
    if case.variant == "getrs":
        case.machine.copy(lu.values, a.values)
        ours.run()
        ours.check()
        return _getrs(case, a, lu, pivots)

    def vendor() -> Side:
        library, length = cusolver(case), np.zeros(1, np.int32)
        library.prepare("getrf_bufferSize", n, n, lu.values, n, length)()
        run = library.prepare("getrf", n, n, lu.values, n, case.empty(int(length[0])), pivots, info)
        return Side(run, ours.check, ours.restore)

    def check_returned(result: Any) -> None:
        batches.check_factors(case, a, lu, result[1] + 1, np.array([result[2]], np.int32))

    def lapack() -> Side:
        side = returning(partial(_lapack(case, "getrf"), lu.stack[0], True), check_returned)
        return Side(side.run, side.check, ours.restore)

    peers: Peers = {"cuSOLVER": vendor} if case.on_gpu else {"getrf": lapack}
    return Contest(ours, peers, 2 * a.values.nbytes + pivots.nbytes, [pivots, info])


def _getrs(case: Case, a: Batch, lu: Batch, pivots: Array) -> Contest:
    n, b = a.rows, batches.random(case, a.rows, 1, 1)
    x, restore = batches.overwritten(case, b)
    side = partial(Side, check=partial(batches.check_solution, case, lu, pivots, x.values, b.values), restore=restore)

    def vendor() -> Side:
        return side(cusolver(case).prepare("getrs", 0, n, 1, lu.values, n, pivots, x.values, n, case.empty(1)))

    def lapack() -> Side:
        return side(partial(_lapack(case, "getrs"), lu.stack[0], pivots - 1, x.stack[0], 0, True))

    ours = _ours(case, "getrs", musolver.MUBLAS_OP_N, n, 1, lu.values, n, pivots, x.values, n, None)
    peers: Peers = {"cuSOLVER": vendor} if case.on_gpu else {"getrs": lapack}
    return Contest(side(ours), peers, a.values.nbytes + pivots.nbytes + 2 * b.values.nbytes)


_HOST = Target("the faster of SciPy and NumPy", 2, "MKL")
ROWS = [
    Row("getrf_small", getrf_batched, SMALL, {"cuda": Target("cuBLAS getrfBatched", 1.3), "cpu": _HOST}),
    Row("getrf_medium", getrf_batched, MEDIUM, {"cuda": Target("cuBLAS getrfBatched", 1.5)}),
    Row("getri", getri, SMALL + MEDIUM, {"cuda": Target("cuBLAS getriBatched", 1.5), "cpu": _HOST}),
    Row("gels", gels, TALL, {"cuda": Target("cuBLAS gelsBatched", 2), "cpu": _HOST}),
    Row(
        "getrf",
        getrf,
        SINGLE,
        {"cuda": Target("cuSOLVER (large n delegated)", 0.95), "cpu": Target("LAPACK (large n delegated)", 0.95)},
    ),
]
