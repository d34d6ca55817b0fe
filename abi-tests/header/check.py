#!/usr/bin/env python3
"""Usage: check.py HEADER

Compares every constant, type and function of our header with AMD's headers on this machine, and
fails on a difference that differences.txt does not list, or on a listed one that is gone.
CC, CXX and ROCM_PATH are heeded.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from comparison import Comparison, Release
from declarations import Declarations, Header

HERE = Path(__file__).resolve().parent
COMPILER = [os.environ.get("CC", "cc")]
CXX_COMPILER = [os.environ.get("CXX", "c++")]
# Each of our names must be in the headers of this release, or be listed.
NEWEST = (7, 2)
ALL_TYPES = "-fno-eliminate-unused-debug-types"
STANDARD_HEADERS = "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>"
AMDS_C_HEADERS = """
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#if __has_include(<hip/hip_deprecated.h>)
#include <hip/hip_deprecated.h>
#endif
"""
# Only these declare a few of the calls. HIP 5 leaves pArgs undeclared outside hipcc.
AMDS_CXX_HEADERS = """
#include <hip/hip_runtime.h>
template <size_t, class... Any> void pArgs(Any...);
#include <hip/hip_ext.h>
"""


def rows(table: Path) -> list[list[str]]:
    lines = table.read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def rows_for(release: Release, table: str) -> Iterator[list[str]]:
    names = {"all", str(release[0]), f"{release[0]}.{release[1]}"}
    return (rest for releases, *rest in rows(HERE / table) if names.intersection(releases.split(",")))


def read_ours(path: str) -> tuple[Declarations, set[str]]:
    """What the header adds to the standard ones, and the names of its macros."""
    standard = Header([*COMPILER, "-xc"], STANDARD_HEADERS)
    header = Header([*COMPILER, "-xc", "-include", path], STANDARD_HEADERS)
    macros = header.macros.keys() - standard.macros.keys()
    ours = header.declarations(macros, header.called - standard.called, ALL_TYPES)
    for name in standard.declarations([], [], ALL_TYPES).types:
        del ours.types[name]
    return ours, macros


def main(path: str) -> int:
    amds_options = ["-D__HIP_PLATFORM_AMD__", f"-I{os.environ.get('ROCM_PATH', '/usr')}/include"]
    in_c = Header([*COMPILER, *amds_options, "-xc"], AMDS_C_HEADERS)
    release = (int(in_c.macros["HIP_VERSION_MAJOR"]), int(in_c.macros["HIP_VERSION_MINOR"]))
    exports = [row for row in rows(HERE.parents[1] / "exports.txt") if str(release[0]) in row[2]]
    exported = {row[0] for row in exports}

    ours, macros = read_ours(path)
    renamed = {name: amds.strip("-") for name, amds in rows_for(release, "names.txt")}
    amds = in_c.declarations(macros | ours.constants.keys() | set(renamed.values()), exported, ALL_TYPES)
    in_cxx = Header([*CXX_COMPILER, *amds_options, "-xc++"], AMDS_CXX_HEADERS)
    amds.functions |= in_cxx.declarations([], exported - in_c.called).functions
    comparison = Comparison(ours, amds, release, renamed)
    found = set(comparison.differences())

    implemented = {row[0] for row in exports if len(row) == 3}
    found |= {f"{name}: not in ours" for name in amds.functions.keys() & implemented - ours.functions.keys()}
    if release >= NEWEST:
        found |= {f"{name}: not in AMD's" for name in comparison.unmatched}
    listed = {" ".join(words) for words in rows_for(release, "differences.txt")}

    counts = ", ".join(f"{count} {kind}" for kind, count in comparison.compared.items())
    print(f"Compared with HIP {release[0]}.{release[1]}: {counts}; {len(found & listed)} listed differences")
    for line in sorted(found - listed):
        print(line)
    for line in sorted(listed - found):
        print(f"listed, but not found: {line}")
    return int(found != listed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
