"""The cuSPARSE 9.2 C API: its routines, its enums and their members, and its opaque types."""

from sdcz._generated.cusparse import *  # noqa: F403
from sdcz._generated.cusparse import __all__ as __all__
