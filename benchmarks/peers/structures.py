"""The vendor's current conversions, sorts, and sums and products of sparse matrices."""

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from benchmarks.cases import Case
from benchmarks.contests import Action, Array
from benchmarks.peers.cusparse import BASE_ZERO, INDEX_32I, PLAIN, Cusparse
from benchmarks.peers.libraries import VendorError
from benchmarks.workloads import Matrix

NUMERIC, CSR2CSC_ALG1, DENSE_TO_SPARSE_ALG = 1, 1, 0
SPGEMM_ALG1, SPGEMM_ALG2, SPGEMM_ALG3 = 3, 4, 5  # each is slower than the one before, and needs less memory
CHUNK_FRACTION = 0.2
_SPGEMM = "piipppppiip"

SIGNATURES = {
    **{f"cusparseCsr2cscEx2{step}": "piiippppppiiiip" for step in ("_bufferSize", "")},
    **{f"cusparseX{format_}sort_bufferSizeExt": "piiippp" for format_ in ("csr", "coo")},
    "cusparseXcsrsort": "piiippppp",
    "cusparseXcoosortByRow": "piiipppp",
    **{f"cusparseDenseToSparse_{step}": "pppip" for step in ("bufferSize", "analysis", "convert")},
    "cusparseSpMatGetSize": "pppp",
    "cusparseCsrSetPointers": "pppp",
    "cusparseXcsrgeam2Nnz": "piipipppipppppp",
    **{f"cusparse<t>csrgeam2{step}": "piippipppppipppppppp" for step in ("_bufferSizeExt", "")},
    "cusparseSpGEMM_createDescr": "p",
    "cusparseSpGEMM_destroyDescr": "p",
    "cusparseSpGEMM_workEstimation": _SPGEMM + "pp",
    "cusparseSpGEMM_estimateMemory": _SPGEMM + "fppp",
    "cusparseSpGEMM_compute": _SPGEMM + "pp",
    "cusparseSpGEMM_copy": _SPGEMM,
}


def in_turn(*steps: Action) -> Action:
    def run() -> None:
        for step in steps:
            step()

    return run


class Structures(Cusparse):
    """Results and work buffers are allocated beforehand, so only the library's calls are timed."""

    def __init__(self, case: Case) -> None:
        super().__init__(case, SIGNATURES)

    def transpose(self, a: Matrix, t: Matrix) -> Action:
        args = (
            self.handle,
            a.rows,
            a.rows,
            a.nnz,
            *a.arrays,
            *t.arrays,
            self.data_type,
            NUMERIC,
            BASE_ZERO,
            CSR2CSC_ALG1,
        )
        return self.prepare(
            "cusparseCsr2cscEx2", *args, self.buffer(self.query("cusparseCsr2cscEx2_bufferSize", *args))
        )

    def sort_rows(self, a: Matrix, columns: Array, order: Array) -> Action:
        head = (self.handle, a.rows, a.rows, a.nnz)
        buffer = self.buffer(self.query("cusparseXcsrsort_bufferSizeExt", *head, a.ptr, columns))
        return self.prepare("cusparseXcsrsort", *head, self.descr(), a.ptr, columns, order, buffer)

    def sort_pairs(self, a: Matrix, rows: Array, columns: Array, order: Array) -> Action:
        head = (self.handle, a.rows, a.rows, a.nnz, rows, columns)
        buffer = self.buffer(self.query("cusparseXcoosort_bufferSizeExt", *head))
        return self.prepare("cusparseXcoosortByRow", *head, order, buffer)

    def add(self, a: Matrix, b: Matrix, c: Matrix) -> Action:
        descr, head, total = self.descr(), (self.handle, a.rows, a.rows), np.zeros(1, np.intc)
        args = (*head, self.one, descr, a.nnz, *a.arrays, self.one, descr, b.nnz, *b.arrays, descr, *c.arrays)
        buffer = self.buffer(self.query("cusparse<t>csrgeam2_bufferSizeExt", *args))
        patterns = (descr, a.nnz, a.ptr, a.ind, descr, b.nnz, b.ptr, b.ind, descr, c.ptr)
        count = self.prepare("cusparseXcsrgeam2Nnz", *head, *patterns, total, buffer)
        return in_turn(count, self.prepare("cusparse<t>csrgeam2", *args, buffer))


class TwoSteps:
    """A generic routine that finds the size of its result `c` before it is given c's arrays.

    `renew` makes fresh descriptors for one `run`.
    """

    def __init__(self, library: Structures, c: Matrix) -> None:
        self.library, self.c = library, c
        self._current = library.owned.enter_context(ExitStack())
        self._buffers: dict[str, Array] = {}
        self._steps: list[Action] = []

    def renew(self) -> None:
        library, c = self.library, self.c
        library.case.machine.synchronize()
        self._current.close()
        layout = (c.rows, c.rows, 0, c.ptr, None, None, INDEX_32I, INDEX_32I, BASE_ZERO, library.data_type)
        self._result = self._create("cusparseCreateCsr", "cusparseDestroySpMat", *layout)
        self._hand_over = in_turn(
            library.prepare("cusparseSpMatGetSize", self._result, *np.zeros((3, 1), np.int64)),
            library.prepare("cusparseCsrSetPointers", self._result, c.ptr, c.ind, c.val),
        )
        self._steps = self._prepare()

    def run(self) -> None:
        for step in self._steps:
            step()

    def _prepare(self) -> list[Action]:
        raise NotImplementedError

    def _create(self, create: str, destroy: str, *args: object) -> int:
        value = self.library.create(create, *args)
        self._current.callback(self.library.call, destroy, value)
        return value

    def _buffer(self, name: str, size: int) -> Array:
        if name not in self._buffers:
            self._buffers[name] = self.library.buffer(size)
        return self._buffers[name]


class FromDense(TwoSteps):
    def __init__(self, library: Structures, dense: Array, c: Matrix) -> None:
        super().__init__(library, c)
        self._dense = library.dense(dense, c.rows)

    def _prepare(self) -> list[Action]:
        library, args = self.library, (self.library.handle, self._dense, self._result, DENSE_TO_SPARSE_ALG)
        buffer = self._buffer("work", library.query("cusparseDenseToSparse_bufferSize", *args))
        analyse, convert = (
            library.prepare(f"cusparseDenseToSparse_{step}", *args, buffer) for step in ("analysis", "convert")
        )
        return [analyse, self._hand_over, convert]


class Square(TwoSteps):
    """c = a a, by the fastest algorithm that has the memory for it."""

    def __init__(self, library: Structures, a: Matrix, c: Matrix) -> None:
        super().__init__(library, c)
        self._a = library.csr(a)
        for self._algorithm in (SPGEMM_ALG1, SPGEMM_ALG2, SPGEMM_ALG3):
            try:
                self.renew()
                self.run()
                return
            except (VendorError, MemoryError):
                self._buffers.clear()
                if self._algorithm == SPGEMM_ALG3:
                    raise

    def _prepare(self) -> list[Action]:
        library, state = self.library, self._create("cusparseSpGEMM_createDescr", "cusparseSpGEMM_destroyDescr")
        operands = (library.one, self._a, self._a, library.zero, self._result)
        args = (library.handle, PLAIN, PLAIN, *operands, library.data_type, self._algorithm, state)
        first, second, third = np.zeros((3, 1), np.uintp)

        def step(name: str, size: Array, tail: Callable[[Array], tuple[object, ...]], ask: bool = True) -> list[Action]:
            """A size query, and then the call with a buffer of that size."""
            routine = f"cusparseSpGEMM_{name}"
            query = [library.prepare(routine, *args, *tail(None))] if ask else []
            if name in self._buffers:
                return [*query, library.prepare(routine, *args, *tail(self._buffers[name]))]
            return [*query, lambda: library.call(routine, *args, *tail(self._buffer(name, int(size[0]))))]

        estimates = self._algorithm != SPGEMM_ALG1
        steps = step("workEstimation", first, lambda buffer: (first, buffer))
        if estimates:
            steps += step("estimateMemory", third, lambda b: (CHUNK_FRACTION, third, b, None if b is None else second))
        steps += step("compute", second, lambda buffer: (second, buffer), ask=not estimates)
        return [*steps, self._hand_over, library.prepare("cusparseSpGEMM_copy", *args)]
