"""The vendor's current cuSPARSE: its generic API, and the incomplete factorizations that it still has."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from benchmarks.cases import Case
from benchmarks.contests import Action, Array
from benchmarks.peers.libraries import Library, VendorError
from benchmarks.workloads import Matrix

PLAIN, TRANSPOSE, ADJOINT = range(3)
INDEX_32I, BASE_ZERO, ORDER_COL, SPSV_ALG_DEFAULT = 2, 0, 1, 0
FILL_MODE, LOWER, DIAG_TYPE, NON_UNIT = 0, 0, 1, 0
ZERO_PIVOT, NOT_SUPPORTED = 9, 10
DATA_TYPES = {"S": 0, "D": 1, "C": 4, "Z": 5}
SPMV_ALGORITHMS = {"ALG1": 2, "ALG2": 3}
SPMM_ALGORITHMS = {"ALG1": 4, "ALG2": 6, "ALG3": 12}
POLICIES = {"USE_LEVEL": 1, "NO_LEVEL": 0}

SIGNATURES = {
    "cusparseCreate": "p",
    "cusparseDestroy": "p",
    "cusparseSetStream": "pp",
    "cusparseCreateMatDescr": "p",
    "cusparseDestroyMatDescr": "p",
    "cusparseCreateCsr": "plllpppiiii",
    "cusparseDestroySpMat": "p",
    "cusparseSpMatSetAttribute": "pipz",
    "cusparseCreateDnVec": "plpi",
    "cusparseDestroyDnVec": "p",
    "cusparseCreateDnMat": "plllpii",
    "cusparseDestroyDnMat": "p",
    **{f"cusparseSpMV{step}": "pipppppiip" for step in ("_bufferSize", "_preprocess", "")},
    **{f"cusparseSpMM{step}": "piipppppiip" for step in ("_bufferSize", "_preprocess", "")},
    "cusparseSpSV_createDescr": "p",
    "cusparseSpSV_destroyDescr": "p",
    "cusparseSpSV_bufferSize": "pippppiipp",
    "cusparseSpSV_analysis": "pippppiipp",
    "cusparseSpSV_solve": "pippppiip",
    **{
        name: signature
        for routine in ("csrilu02", "csric02")
        for name, signature in {
            f"cusparseCreate{routine.capitalize()}Info": "p",
            f"cusparseDestroy{routine.capitalize()}Info": "p",
            f"cusparse<t>{routine}_bufferSize": "piipppppp",
            f"cusparse<t>{routine}_analysis": "piipppppip",
            f"cusparse<t>{routine}": "piipppppip",
            f"cusparseX{routine}_zeroPivot": "ppp",
        }.items()
    },
}


class Cusparse(Library):
    """A handle on the machine's stream. What is made through it lasts until `release`, or the end of the case."""

    def __init__(self, case: Case, signatures: dict[str, str] | None = None) -> None:
        super().__init__("cusparse", SIGNATURES | (signatures or {}), case.precision)
        self.case, self.data_type = case, DATA_TYPES[case.precision.letter]
        self.one, self.zero = np.ones(1, case.precision.dtype), np.zeros(1, case.precision.dtype)
        self.handle = self.create("cusparseCreate")
        case.callback(self.call, "cusparseDestroy", self.handle)
        self.call("cusparseSetStream", self.handle, case.machine.stream_address)
        self.owned = ExitStack()
        case.callback(self.release)

    def release(self) -> None:
        self.case.machine.synchronize()
        self.owned.close()

    def own(self, create: str, destroy: str, *args: Any) -> int:
        """A new opaque object, which keeps the arrays among `args` alive."""
        value = self.create(create, *args)
        self.owned.callback(lambda _: self.call(destroy, value), args)
        return value

    def buffer(self, size: int) -> Array:
        return self.case.empty(max(size, 1), np.uint8)

    def descr(self) -> int:
        return self.own("cusparseCreateMatDescr", "cusparseDestroyMatDescr")

    def csr(self, a: Matrix) -> int:
        layout = (a.rows, a.rows, a.nnz, a.ptr, a.ind, a.val, INDEX_32I, INDEX_32I, BASE_ZERO, self.data_type)
        return self.own("cusparseCreateCsr", "cusparseDestroySpMat", *layout)

    def vector(self, x: Array) -> int:
        return self.own("cusparseCreateDnVec", "cusparseDestroyDnVec", x.size, x, self.data_type)

    def dense(self, b: Array, rows: int) -> int:
        layout = (rows, b.size // rows, rows, b, self.data_type, ORDER_COL)
        return self.own("cusparseCreateDnMat", "cusparseDestroyDnMat", *layout)

    def spmv(self, op: int, a: Matrix, x: Array, y: Array, algorithm: int) -> Action:
        return self._product("cusparseSpMV", [op], self.csr(a), self.vector(x), self.vector(y), algorithm)

    def spmm(self, a: Matrix, b: Array, c: Array, algorithm: int) -> Action:
        operands = (self.csr(a), self.dense(b, a.rows), self.dense(c, a.rows))
        return self._product("cusparseSpMM", [PLAIN, PLAIN], *operands, algorithm)

    def _product(self, name: str, ops: list[int], a: int, b: int, c: int, algorithm: int) -> Action:
        args = (self.handle, *ops, self.one, a, b, self.zero, c, self.data_type, algorithm)
        buffer = self.buffer(self.query(f"{name}_bufferSize", *args))
        try:
            self.call(f"{name}_preprocess", *args, buffer)
        except VendorError as error:
            if error.status != NOT_SUPPORTED:  # the step is optional, and not every algorithm has one
                raise
        return self.prepare(name, *args, buffer)


class _Analysed:
    """Holds one info object at a time."""

    def __init__(self, library: Cusparse, create: str, destroy: str) -> None:
        self.library, self._create, self._destroy = library, create, destroy
        self._current = library.owned.enter_context(ExitStack())

    def _new_info(self) -> int:
        self.library.case.machine.synchronize()
        self._current.close()
        info = self.library.create(self._create)
        self._current.callback(self.library.call, self._destroy, info)
        return info

    def _buffer(self, size: int) -> Array:
        """The info points into its buffer, though later calls may not name it."""
        buffer = self.library.buffer(size)
        self._current.callback(lambda: buffer)
        return buffer


class Solve(_Analysed):
    """op(L) x = b, for the lower triangle of `a`. The analysis copies the values, so they must be final by then."""

    def __init__(self, library: Cusparse, op: int, a: Matrix, b: Array, x: Array) -> None:
        matrix = library.csr(a)
        for attribute, value in (FILL_MODE, LOWER), (DIAG_TYPE, NON_UNIT):
            library.call("cusparseSpMatSetAttribute", matrix, attribute, np.array([value], np.intc), 4)
        operands = (library.one, matrix, library.vector(b), library.vector(x))
        self._args = (library.handle, op, *operands, library.data_type, SPSV_ALG_DEFAULT)
        super().__init__(library, "cusparseSpSV_createDescr", "cusparseSpSV_destroyDescr")
        self.renew()

    def renew(self) -> None:
        library, args = self.library, (*self._args, self._new_info())
        buffer = self._buffer(library.query("cusparseSpSV_bufferSize", *args))
        self.analyse = library.prepare("cusparseSpSV_analysis", *args, buffer)
        self.use = library.prepare("cusparseSpSV_solve", *args)


class Factorization(_Analysed):
    """csrilu02 or csric02, in place."""

    def __init__(self, library: Cusparse, routine: str, a: Matrix, policy: int) -> None:
        self._routine, self._policy = routine, policy
        self._args = (library.handle, a.rows, a.nnz, library.descr(), *a.arrays)
        super().__init__(library, *(f"cusparse{verb}{routine.capitalize()}Info" for verb in ("Create", "Destroy")))
        self.renew()

    def renew(self) -> None:
        library, name = self.library, f"cusparse<t>{self._routine}"
        self._info = self._new_info()
        buffer = self._buffer(library.query(f"{name}_bufferSize", *self._args, self._info, dtype=np.intc))
        self.analyse = library.prepare(f"{name}_analysis", *self._args, self._info, self._policy, buffer)
        self.use = library.prepare(name, *self._args, self._info, self._policy, buffer)

    def zero_pivot(self) -> int:
        """The row, or -1."""
        position = np.full(1, -1, np.intc)
        try:
            self.library.call(f"cusparseX{self._routine}_zeroPivot", self.library.handle, self._info, position)
        except VendorError as error:
            if error.status != ZERO_PIVOT:
                raise
        return int(position[0])
