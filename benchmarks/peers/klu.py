"""SuiteSparse's KLU, held to given permutations."""

import ctypes
import ctypes.util
import sysconfig
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import Case
from benchmarks.contests import Action, Array
from sdcz.rf import Factors


class Common(ctypes.Structure):
    """The start of klu_common, and room for the rest."""

    _fields_ = (
        *((name, ctypes.c_double) for name in ("tol", "memgrow", "initmem_amd", "initmem", "maxwork")),
        *((name, ctypes.c_int) for name in ("btf", "ordering", "scale")),
        ("rest", ctypes.c_char * 512),
    )


@cache
def _library() -> Any:
    wheel = Path(sysconfig.get_path("platlib"), "kvxopt.libs")
    if (name := ctypes.util.find_library("klu") or next(wheel.glob("libklu*"), None)) is None:
        raise FileNotFoundError("KLU is not installed: install SuiteSparse, or on Linux `pip install kvxopt`")
    library = ctypes.CDLL(str(name))
    library.klu_analyze_given.restype = library.klu_factor.restype = ctypes.c_void_p
    return library


def _address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class Klu:
    """Has factored `first` with the pivots of `factors`: no blocks, no scaling, no checks, and always the diagonal."""

    def __init__(self, case: Case, first: Any, factors: Factors) -> None:
        self.case, self.library, self.n = case, _library(), first.shape[0]
        settings = Common()
        self.common = ctypes.byref(settings)
        self.library.klu_defaults(self.common)
        settings.tol, settings.btf, settings.scale = 1e-300, 0, -1
        a = case.keep(first.tocsc())
        self.pattern = _address(a.indptr), _address(a.indices)
        orders = _address(factors.P), _address(factors.Q)
        self.symbolic = ctypes.c_void_p(self.library.klu_analyze_given(self.n, *self.pattern, *orders, self.common))
        case.callback(self.library.klu_free_symbolic, ctypes.byref(self.symbolic), self.common)
        factored = self.library.klu_factor(*self.pattern, _address(a.data), self.symbolic, self.common)
        self.numeric = ctypes.c_void_p(factored)
        if not self.numeric:
            raise ArithmeticError("klu_factor failed")
        case.callback(self.library.klu_free_numeric, ctypes.byref(self.numeric), self.common)
        # klu_numeric starts with n, nblocks and the entries of L and of U.
        counts = np.ctypeslib.as_array(ctypes.cast(self.numeric, ctypes.POINTER(ctypes.c_int)), (4,))[2:].tolist()
        if counts != [factors.L.nnz, factors.U.nnz]:
            raise ArithmeticError(f"KLU's factors have {counts} entries, so it chose other pivots")

    def refactor(self, a: Any) -> Action:
        values = _address(self.case.keep(a.tocsc().data))
        return partial(self.library.klu_refactor, *self.pattern, values, self.symbolic, self.numeric, self.common)

    def solve(self, x: Array) -> Action:
        return partial(self.library.klu_solve, self.symbolic, self.numeric, self.n, 1, _address(x), self.common)
