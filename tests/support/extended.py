"""Calls of the Ex routines."""

import numpy as np

from sdcz.cusparse import CUDA_C_32F, CUDA_C_64F, CUDA_R_16F, CUDA_R_32F, CUDA_R_64F
from tests.support.library import N, descriptor

TAGS = {"e": CUDA_R_16F, "f": CUDA_R_32F, "d": CUDA_R_64F, "F": CUDA_C_32F, "D": CUDA_C_64F}


def copied(lib, x, target):
    """`x` times the identity, stored as `target`."""
    size, y = len(x), lib.backend.put(np.full(len(x), np.nan, target))
    ones = lib.backend.put(np.ones(size, np.float32))
    identity = (ones, CUDA_R_32F, lib.ints(np.arange(size + 1)), lib.ints(np.arange(size)))
    vectors = (lib.backend.put(x), TAGS[x.dtype.char], 0, CUDA_R_32F, y, TAGS[y.dtype.char])
    lib.call("CsrmvEx", 0, N, size, size, size, 1, CUDA_R_32F, descriptor(), *identity, *vectors, CUDA_R_32F, None)
    return lib.get(y)


def sweep_halves(lib, rng):
    x = rng.normal(size=300).astype(np.float16)
    np.testing.assert_array_equal(copied(lib, x, np.float16), x)
