"""Usage: expect.py ROSEHIP PROGRAM FILE.CASE

Runs a case under `rosehip check` with its bug, and then as its fixed twin, which must be clean.

A comment `// KIND in CASE` marks each line of FILE.hip that a finding of that kind must point to,
from a kernel or from the top of a host stack. There must be no finding of any other kind.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def check(rosehip: str, command: list[str], *, is_fixed: bool) -> tuple[int, Json]:
    result = subprocess.run(
        [rosehip, "check", "--json", "--leaks", "--", *command],
        env={**os.environ, "TEST_FIXED": str(int(is_fixed))},
        stdout=subprocess.PIPE,
        check=False,
    )
    return result.returncode, json.loads(result.stdout)


def marked_lines(source: Path, case: str) -> set[tuple[str, int]]:
    marks = re.compile(rf"([a-z-]+) in {case}\b")
    lines = enumerate(source.read_text().splitlines(), 1)
    return {(kind, number) for number, line in lines for kind in marks.findall(line.partition("//")[2])}


def chains(finding: Json) -> Iterator[list[Json]]:
    """The source lines of each kernel's site and each host stack, innermost first."""
    memory = finding["allocation"] or {}
    stacks = [memory.get("stack"), memory.get("freed")]
    for action in finding["actions"]:
        stacks.append(action["stack"])
        if action["site"]:
            yield action["site"]["source"]
    for stack in filter(None, stacks):
        yield [place for frame in stack for place in frame["source"]]


def found_lines(report: Json, source: Path) -> set[tuple[str, int]]:
    def is_in_case(place: Json) -> bool:
        return Path(place["file"] or "").name == source.name and "__device_stub__" not in (place["function"] or "")

    tops = (
        (finding["kind"], next(filter(is_in_case, chain), None))
        for finding in report["findings"]
        for chain in chains(finding)
    )
    return {(kind, place["line"]) for kind, place in tops if place}


def main(rosehip: str, program: str, name: str) -> str | None:
    file, case = name.split(".")
    source = Path(__file__).with_name(f"{file}.hip")
    expected = marked_lines(source, case)
    if not expected:
        return f"no line is marked for {case}"

    status, report = check(rosehip, [program, name], is_fixed=False)
    kinds = {finding["kind"] for finding in report["findings"]}
    found = found_lines(report, source)
    if status != 1 or kinds != {kind for kind, _ in expected} or not expected <= found:
        return f"{json.dumps(report, indent=1)}\nstatus {status}; expected {sorted(expected)}, found {sorted(found)}"

    status, report = check(rosehip, [program, name], is_fixed=True)
    if status != 0 or report["findings"] or not report["processes"]:
        return f"{json.dumps(report, indent=1)}\nstatus {status}; the fixed twin is not clean"
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
