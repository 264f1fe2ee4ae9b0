"""Write the generated package or the reference pages, or report which declared names are still missing."""

import argparse
import sys

from generator.coverage import report
from generator.declarations import SpecError
from generator.generate import SPEC, generate, write_pages
from generator.load import load


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m generator", description=__doc__)
    parser.add_argument("command", nargs="?", choices=("write", "reference", "coverage"), default="write")
    command = parser.parse_args().command
    try:
        if command == "coverage":
            print(report(load(SPEC)))
        else:
            for path in generate() if command == "write" else write_pages():
                print(f"{'wrote' if path.exists() else 'removed'} {path}")
    except SpecError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
