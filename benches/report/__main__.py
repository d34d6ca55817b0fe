import argparse
import sys
from pathlib import Path

from . import docs, llama, profile, tables
from .samples import BadRun, Run

REPORTS = {"table": tables.report, "profile": profile.report, "llama": llama.report}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benches.report", description="Reports on samples.")
    parser.add_argument("what", choices=[*REPORTS, "docs"])
    parser.add_argument("samples", type=Path, nargs="+")
    arguments = parser.parse_args()
    try:
        runs = [Run(path) for path in arguments.samples]
        if arguments.what == "docs":
            docs.write(runs)
        else:
            print(*(f"\n{REPORTS[arguments.what](run)}\n" for run in runs), sep="")
    except (BadRun, OSError) as error:
        sys.exit(f"error: {error}")


main()
