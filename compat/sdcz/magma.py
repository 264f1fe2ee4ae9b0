"""MAGMA's swapdblk routines, with its queues and error reports."""

from sdcz._generated.magma import *  # noqa: F403
from sdcz._generated.magma import __all__ as __all__
