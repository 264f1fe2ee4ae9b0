"""PyTorch's tensors as arguments."""

import numpy as np
import pytest

import sdcz
from tests.support.calls import WORKING, bits

pytestmark = pytest.mark.backends("cpu", "cuda")


@pytest.fixture
def torch():
    """Imported late, since that takes seconds."""
    return pytest.importorskip("torch")


def tensor(torch, array):
    """Over the same memory."""
    if isinstance(array, list):
        return [tensor(torch, member) for member in array]
    return torch.from_numpy(array) if isinstance(array, np.ndarray) else torch.from_dlpack(array)


@pytest.mark.parametrize("name", WORKING)
def test_tensors_stand_for_arrays(backend, make, torch):
    with sdcz.options(deterministic=True):
        want, call = bits(make(backend).result()), make(backend)
        assert bits(call.result(**{name: tensor(torch, call.args[name]) for name in call.arrays})) == want


@pytest.mark.parametrize("name", ["dotci"])
def test_a_tensor_that_would_be_misread_is_a_type_error(call, torch):
    y = tensor(torch, call.args["y"])
    for wrong in (y.conj(), y[::2], y.detach().requires_grad_(), torch.view_as_real(y)):
        outcome = call.outcome(y=wrong)
        assert outcome.status == "TypeError" and " y " in outcome.message, outcome


@pytest.mark.backends("cuda")
@pytest.mark.parametrize("name", ["csrmv"])
def test_pytorchs_streams_and_graphs(call, torch):
    with sdcz.options(deterministic=True):
        want, tensors = bits(call.result()), {name: tensor(torch, call.args[name]) for name in call.arrays}
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            call.use_stream(torch.cuda.current_stream().cuda_stream)
            call.run(**tensors)
    assert not call.changed()
    graph.replay()
    assert bits(call.collect()) == want
