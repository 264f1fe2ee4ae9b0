"""Precisions, random values, and comparison against an error bound."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Precision:
    letter: str
    dtype: type

    def __str__(self):
        return self.letter

    @property
    def eps(self):
        return float(np.finfo(self.dtype).eps)

    @property
    def is_complex(self):
        return self.letter in "CZ"

    def number(self, value):
        """`value` rounded to this precision, without its imaginary part if that is real."""
        return self.dtype(value if self.is_complex else np.real(value)).item()

    def random(self, rng, shape):
        """Values whose parts are between 0.5 and 1 in size, so that a lost term always shows."""
        real, imag = (rng.uniform(0.5, 1, shape) * rng.choice([-1, 1], shape) for _ in range(2))
        return (real + 1j * imag if self.is_complex else real).astype(self.dtype)

    def rounding(self, terms):
        """Bounds the error of a sum of `terms` products in any order, relative to the sum of their moduli.

        The classical bound is (terms + 2) eps / 2, times sqrt(2) in complex arithmetic. The rest allows for scaling by
        alpha and beta, a division, and the reference's own rounding where long double is no wider than double.
        """
        return 2 * (np.asarray(terms) + 4) * self.eps


S, D, C, Z = PRECISIONS = tuple(map(Precision, "SDCZ", (np.float32, np.float64, np.complex64, np.complex128)))


def widen(array):
    """A dense or sparse array in the widest precision."""
    return array.astype(np.clongdouble if array.dtype.kind == "c" else np.longdouble)


def assert_within(got, want, bound):
    """A NaN fails, and a bound of 0 asks for equality."""
    assert np.shape(got) == np.shape(want)
    got, want, bound = np.broadcast_arrays(np.atleast_1d(got), want, bound)
    wrong = np.argwhere(~(abs(got - want) <= bound))
    if len(wrong):
        at = tuple(wrong[0].tolist())
        raise AssertionError(f"{len(wrong)} of {got.size} differ: {at} is {got[at]}, not {want[at]} +- {bound[at]}")
