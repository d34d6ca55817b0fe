"""Where the instructions of a call are."""

import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .samples import Run

# Inlined functions with fewer instructions than this are not listed.
FEWEST = 3
NAME_WIDTH = 150


def functions_at(library: str, offsets: Sequence[int]) -> list[list[str]]:
    """For each offset, its function's name, and then those of the functions inlined there, outermost first."""
    # The kernel's vDSO has no file.
    if not Path(library).is_file():
        return [["??"] for _ in offsets]
    command = ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", "--exe", library]
    output = subprocess.run(command, input="\n".join(map(hex, offsets)), capture_output=True, text=True, check=True)
    records = ("\n" + output.stdout).split("\n0x")[1:]
    # A record is the address, and then a name and a place for each function.
    return [record.splitlines()[1::2][::-1] for record in records]


def report(run: Run) -> str:
    visits: dict[str, dict[str, dict[int, int]]] = {}
    rows = []
    totals = {}
    for (line, figure, _), rounds in run.samples.items():
        if figure.startswith("at "):
            _, offset, library = figure.split(" ", 2)
            visits.setdefault(line, {}).setdefault(library, {})[int(offset)] = int(rounds[1])
        else:
            totals[line] = f"{figure} {rounds[1]:,.0f}"
    for line, libraries in visits.items():
        functions: dict[str, Counter[str]] = {}
        for library, counts in libraries.items():
            for names, count in zip(functions_at(library, list(counts)), counts.values(), strict=True):
                function = f"{Path(library).name}: {names[0]}"
                functions.setdefault(function, Counter())[names[1] if len(names) > 1 else ""] += count
        rows += ["", f"{line}: {totals[line]}; the profile has a few of the harness's too"]
        for function, inlined in sorted(functions.items(), key=lambda item: -item[1].total()):
            rows.append(f"{inlined.total():8,}  {function[:NAME_WIDTH]}")
            rows += [f"{n:16,}  {name[:NAME_WIDTH]}" for name, n in inlined.most_common() if name and n >= FEWEST]
    return "\n".join(rows[1:])
