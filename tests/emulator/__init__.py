"""Runs the CUDA backend without a GPU. See tests/README.md."""

from tests.emulator.memory import DeviceArray
from tests.emulator.runtime import Emulator

__all__ = ["DeviceArray", "Emulator"]
