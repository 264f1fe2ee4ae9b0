"""The `sdcz` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from sdcz import __version__
from sdcz_kernels.cuda.warm import warm
from sdcz_kernels.errors import DeviceError


def _warm(options: argparse.Namespace) -> int:
    try:
        count, folder = warm(options.arch, options.cache)
    except (DeviceError, OSError) as error:
        print(f"sdcz warm: {error}", file=sys.stderr)
        return 1
    print(f"{count} kernels for {options.arch} are in {folder}")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="sdcz", description="Legacy cuSPARSE on a CPU or an NVIDIA GPU.")
    parser.add_argument("--version", action="version", version=f"sdcz {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)

    command = commands.add_parser("warm", help="compile every CUDA kernel into the cache; needs NVRTC but no device")
    command.add_argument("--arch", required=True, help="the GPU architecture, such as sm_90")
    command.add_argument("--cache", type=Path, metavar="DIR", help="the folder to fill, instead of the usual cache")
    command.set_defaults(run=_warm)

    options = parser.parse_args(arguments)
    return int(options.run(options))


if __name__ == "__main__":
    sys.exit(main())
