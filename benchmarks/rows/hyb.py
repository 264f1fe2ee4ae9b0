"""The product in HYB format. Both sides prepare the matrix outside the timing."""

from functools import partial

from benchmarks import checks
from benchmarks.cases import Case, created
from benchmarks.contests import Contest, Row, Side, Target
from benchmarks.peers import cusparse as vendor
from benchmarks.workloads import SPARSE
from sdcz import cusparse


def hybmv(case: Case) -> Contest:
    a = case.matrix
    hyb = created(cusparse.cusparseHybMat_t, cusparse.cusparseCreateHybMat)
    case.callback(cusparse.cusparseDestroyHybMat, hyb)
    case.ours("cusparse<t>csr2hyb", a.rows, a.rows, case.descr, *a.arrays, hyb, 0, 0)()
    x, y = case.random(a.rows), case.empty(a.rows)
    check = partial(checks.product, case, a, x, y)
    ours = case.ours("cusparse<t>hybmv", vendor.PLAIN, 1.0, case.descr, hyb, x, 0.0, y)

    def peer(algorithm: int) -> Side:
        return Side(vendor.Cusparse(case).spmv(vendor.PLAIN, a, x, y, algorithm), check)

    peers = {name: partial(peer, code) for name, code in vendor.SPMV_ALGORITHMS.items()}
    return Contest(Side(ours, check), peers, a.nbytes + 2 * x.nbytes, [y])


ROWS = [Row("hybmv", hybmv, SPARSE, {"cuda": Target("SpMV, preprocessed", 1.2)})]
