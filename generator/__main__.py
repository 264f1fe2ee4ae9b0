"""Write the generated package, or report which declared names are still missing."""

import argparse
import sys

from generator.coverage import report
from generator.declarations import SpecError
from generator.generate import SPEC, generate
from generator.load import load


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m generator", description=__doc__)
    parser.add_argument("command", nargs="?", choices=("write", "coverage"), default="write")
    try:
        if parser.parse_args().command == "coverage":
            print(report(load(SPEC)))
        else:
            for path in generate():
                print(f"wrote {path}")
    except SpecError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
