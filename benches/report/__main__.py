import argparse
import sys
from pathlib import Path

from . import profile, tables
from .samples import BadRun, Run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benches.report", description="Reports on samples.")
    parser.add_argument("what", choices=["table", "profile"])
    parser.add_argument("samples", type=Path, nargs="+")
    arguments = parser.parse_args()
    try:
        runs = [Run(path) for path in arguments.samples]
        for run in runs:
            print((tables if arguments.what == "table" else profile).report(run))
    except (BadRun, OSError) as error:
        sys.exit(f"error: {error}")


main()
