"""QMCPACK's cuBLAS_MFs: batched matrix-vector products, rank-1 updates and copies."""

from sdcz._generated.cublas_mfs import *  # noqa: F403
from sdcz._generated.cublas_mfs import __all__ as __all__
