"""The cusolverRf C API: its routines, its enums and their members, and its handle. `sdcz.rf` adds to it."""

from sdcz._generated.cusolver import *  # noqa: F403
from sdcz._generated.cusolver import __all__ as __all__
