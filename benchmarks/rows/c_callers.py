"""What a C program pays for reaching sdcz through the overlay. These rows need nvcc."""

import ctypes
import shlex
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import checks, workloads
from benchmarks.cases import Case
from benchmarks.contests import Contest, Row, Side, Target, WrongAnswer

SOURCE = Path(__file__).parents[1] / "programs" / "product.c"
CALLS = 200
ALLOWANCE_MS = 2000
_TYPES = {"S": "float", "D": "double", "C": "cuComplex", "Z": "cuDoubleComplex"}
_TAGS = {"S": "CUDA_R_32F", "D": "CUDA_R_64F", "C": "CUDA_C_32F", "Z": "CUDA_C_64F"}


def _built(case: Case, *options: str) -> str:
    letter, target = case.precision.letter, Path(case.enter_context(TemporaryDirectory()), "product")
    flags = subprocess.check_output(
        [sys.executable, "-m", "sdcz", "config", "--overlay", "--cflags", "--libs"], text=True
    )
    macros = [f"-DVALUE={_TYPES[letter]}", f"-DDATA_TYPE={_TAGS[letter]}", f"-DCSRMV=cusparse{letter}csrmv"]
    subprocess.run(["nvcc", "-O2", *options, *macros, SOURCE, "-o", target, *shlex.split(flags)], check=True)
    return str(target)


def c_call(case: Case) -> Contest:
    library = ctypes.CDLL(_built(case, "-shared", "-Xcompiler", "-fPIC"))
    library.prepare.restype, library.multiply.restype = ctypes.c_void_p, ctypes.c_double
    a = case.keep(workloads.stencil(case.machine, case.precision, 10, 2, 1))
    x, y = case.random(a.rows), case.empty(a.rows)
    addresses = [*(array.data.ptr for array in (*a.arrays, x, y)), case.machine.stream_address]

    def run(product: int | None) -> float:
        case.machine.synchronize()
        if not product or not (elapsed := library.multiply(ctypes.c_void_p(product), CALLS)):
            raise WrongAnswer("a call failed")
        return float(elapsed) / CALLS

    def side(*, ours: bool) -> Side:
        product = library.prepare(ours, a.rows, a.nnz, *map(ctypes.c_void_p, addresses))
        return Side(partial(run, product), partial(checks.product, case, a, x, y))

    return Contest(side(ours=True), {"SpMV": partial(side, ours=False)}, a.nbytes + 2 * x.nbytes, [y], self_timed=True)


def startup(case: Case) -> Contest:
    """The run that is checked fills the kernel cache. The program judges its own product."""
    program = _built(case, "-DPROGRAM")

    def side(*arguments: str, allowance: float = 0) -> Side:
        statuses = []

        def run() -> float:
            start = time.perf_counter()
            statuses.append(subprocess.run([program, *arguments]).returncode)
            elapsed = (time.perf_counter() - start) * 1e3
            check()
            return elapsed + allowance

        def check() -> None:
            if not statuses or statuses[-1]:
                raise WrongAnswer("the program failed")

        return Side(run, check)

    return Contest(side("sdcz"), {"SpMV": partial(side, allowance=ALLOWANCE_MS)}, 68, self_timed=True)


ROWS = [
    Row("c_call", c_call, ["100_rows"], {"cuda": Target("SpMV from C, host time", 0.5)}),
    Row("startup", startup, ["one_product"], {"cuda": Target("the same program on SpMV, plus 2 s", 1.0)}, "D"),
]
