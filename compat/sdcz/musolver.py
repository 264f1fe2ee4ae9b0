"""muSOLVER's LU factorization, inverse and least squares, with their handles and enums."""

from sdcz._generated.musolver import *  # noqa: F403
from sdcz._generated.musolver import __all__ as __all__
