"""The tridiagonal and pentadiagonal solvers, judged by backward error."""

import numpy as np
import pytest

import sdcz
from sdcz import cusparse
from sdcz_kernels.cuda.tuning import TUNING
from tests.support.banded import Systems, assert_stable, dominant
from tests.support.numbers import D, S, Z

PIVOTING = ["gtsv", "gtsv2", "interleaved1", "interleaved2", "gpsv"]
UNPIVOTED = ["gtsv_nopivot", "gtsv2_nopivot", "gtsvStridedBatch", "gtsv2StridedBatch", "interleaved0"]
ONE_OF_EACH = ["gtsv", "gtsvStridedBatch", "gpsv"]


def poisson(bands, rng):
    """Definite, but only just: nothing decays along it."""
    bands[:] = -1
    bands[len(bands) // 2] = len(bands) - 1


def random(bands, rng):
    bands *= rng.uniform(0, 1, bands.shape).astype(bands.real.dtype)


def zero_diagonal(bands, rng):
    """Every diagonal block of odd order is singular."""
    bands[:] = 1
    bands[len(bands) // 2] = 0
    if len(bands) > 3:
        bands[[0, -1]] *= rng.uniform(-1, 1, bands[[0, -1]].shape).astype(bands.real.dtype)


def tiny_diagonal(bands, rng):
    bands /= abs(bands)
    bands[len(bands) // 2] *= 1e-12


def wilkinson(bands, rng):
    m = bands.shape[2]
    bands[:] = 1
    bands[len(bands) // 2] = np.arange(m) - (m - 1) / 2


def swapped_pairs(bands, rng):
    """Nearly a permutation, whose pairs of rows straddle every even cut."""
    middle = len(bands) // 2
    bands *= 1e-9
    bands[middle + 1, :, 1:-1:2] = bands[middle - 1, :, 2::2] = 1
    bands[middle, :, 0] = bands[middle, :, -1] = 1


def fibonacci(bands, rng):
    """Ties between pivots let entries grow by the golden ratio in each row, until a cut stops that."""
    bands[:] = 1
    bands[: len(bands) // 2] = -1


HARD = [random, fibonacci, zero_diagonal, tiny_diagonal, wilkinson, swapped_pairs, poisson]


@pytest.fixture
def handle():
    made = cusparse.cusparseHandle_t()
    cusparse.cusparseCreate(made)
    return made


@pytest.fixture(params=["tree", "sweep"])
def method(request, monkeypatch):
    """Each of a device's two ways with interleaved systems."""
    for name in ("banded_sweep_systems", "banded_wide_sweep_systems"):
        monkeypatch.setattr(TUNING, name, 0 if request.param == "sweep" else 1000)
    for name in ("banded_sweep_rows", "banded_wide_sweep_rows"):
        monkeypatch.setattr(TUNING, name, 0)


@pytest.mark.parametrize("solver", PIVOTING + UNPIVOTED)
def test_every_solver_takes_any_order_and_count(backend, precision, handle, solver, rng):
    for m, count in ((1, 1), (1, 3), (2, 2), (3, 70), (9, 1), (33, 11), (300, 3), (1025, 2)):
        systems = Systems(rng, precision, solver, m, count, dominant)
        assert_stable(systems, systems.solve(backend, handle))


@pytest.mark.sanitize
@pytest.mark.parametrize("solver", ["interleaved0", "interleaved1", "gpsv"])
def test_interleaved_systems_are_solved_either_way(backend, precision, handle, solver, method, rng):
    for m, count in ((1, 2), (2, 3), (3, 65), (6, 600), (37, 9), (1100, 3)):
        systems = Systems(rng, precision, solver, m, count, dominant if solver in UNPIVOTED else random)
        assert_stable(systems, systems.solve(backend, handle))


@pytest.mark.parametrize("precision", [Z], ids=str)
@pytest.mark.parametrize(("solver", "m"), [("gtsv", 66_000), ("gtsvStridedBatch", 66_000), ("gpsv", 17_000)])
def test_a_system_with_more_tiles_than_a_block_has_threads(backend, precision, handle, solver, m, rng):
    systems = Systems(rng, precision, solver, m, 2, poisson)
    assert_stable(systems, systems.solve(backend, handle))


@pytest.mark.parametrize("fill", HARD)
@pytest.mark.parametrize(("solver", "precision"), [("gtsv2", S), ("gtsv2", D), ("gtsv2", Z), ("gpsv", D)], ids=str)
def test_pivoting_is_as_stable_as_lapack(backend, precision, handle, solver, fill, rng):
    m = 2050 if backend.name == "emulated" else 1 << 20 if precision == D else 1 << 16
    systems = Systems(rng, precision, solver, m, 1, fill)
    lapack = systems.backward_errors(systems.by_lapack())
    assert systems.backward_errors(systems.solve(backend, handle)) <= 100 * lapack


@pytest.mark.parametrize("precision", [D, Z], ids=str)
@pytest.mark.parametrize("solver", ONE_OF_EACH)
@pytest.mark.parametrize("scale", [1e-290, 1e290])
def test_the_scale_of_the_matrix_does_not_matter(backend, precision, handle, solver, scale, rng):
    systems = Systems(rng, precision, solver, 1500, 2, dominant)
    systems.bands *= scale
    systems.b *= scale
    assert_stable(systems, systems.solve(backend, handle))


@pytest.mark.parametrize("solver", ["gtsvStridedBatch", "interleaved1", "gpsv"])
def test_a_singular_system_harms_no_other(backend, handle, solver, method, rng):
    systems = Systems(rng, D, solver, 20, 5, dominant)
    systems.bands[:, 2] = 0
    x = systems.solve(backend, handle)
    assert not np.isfinite(x[2]).all()
    x[2] = 1
    assert np.all(np.delete(systems.backward_errors(x), 2) <= 30 * D.eps)


@pytest.mark.backends("emulated", "cuda")
@pytest.mark.parametrize("solver", ONE_OF_EACH)
def test_a_solve_can_be_captured_and_repeats_its_bits(backend, handle, solver, rng):
    systems = Systems(rng, D, solver, 3000, 2, dominant)
    direct, stream = systems.solve(backend, handle), backend.stream()
    solve, read = systems.prepare(backend, handle)
    cusparse.cusparseSetStream(handle, stream.ptr)
    with backend.capture(stream) as graph:
        assert solve() == cusparse.CUSPARSE_STATUS_SUCCESS, sdcz.last_error()
    graph.replay()
    assert np.array_equal(read(), direct)


def test_a_short_array_is_refused_by_name(backend, handle):
    full, short = backend.put(np.ones(14)), backend.put(np.ones(13))
    status = cusparse.cusparseDgtsvStridedBatch(handle, 4, full, full, full, short, 3, 5)
    assert status == cusparse.CUSPARSE_STATUS_INVALID_VALUE
    assert "x (argument 6) must hold at least" in sdcz.last_error()
    assert np.all(backend.get(short) == 1)


def test_an_empty_problem_needs_no_arrays(backend, handle):
    assert not cusparse.cusparseDgtsv(handle, 5, 0, None, None, None, None, 5)
    assert not cusparse.cusparseDgtsvStridedBatch(handle, 0, None, None, None, None, 4, 3)
    assert not cusparse.cusparseDgpsvInterleavedBatch(handle, 0, 6, None, None, None, None, None, None, 0, None)
