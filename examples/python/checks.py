"""Runs the checks of an example, and makes sure of which HIP library served them."""

import os
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

PREFIX = "check_"


def only_mapped(name: str) -> Path:
    """The one library of that name in this process. A redirected `dlopen` can mislead `dladdr`, but not the kernel."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    files = {Path(line.split(maxsplit=5)[-1]) for line in lines}
    found = [file for file in files if file.name.startswith(name)]
    if len(found) != 1:
        raise RuntimeError(f"expected one {name} in the process, but found {found}")
    return found[0]


def hip_library() -> Path:
    """The process's only HIP library, which must be the one that `rosehip run` was asked for."""
    only_mapped("libhsa-runtime64")
    library = only_mapped("libamdhip64")
    is_rosehip = library.with_name("librosehip-loader.so").exists()
    if is_rosehip == (os.environ.get("ROSEHIP_RUNTIME") == "stock"):
        raise RuntimeError(f"{library} is not the HIP library that was asked for")
    return library


def passes(name: str, check: Callable[[], None]) -> bool:
    try:
        check()
        print(f"passed {name} on {hip_library()}", flush=True)
        return True
    except Exception:  # noqa: BLE001 (the other checks still run)
        traceback.print_exc()
        print(f"failed {name}", flush=True)
        return False


def main(example: Mapping[str, Any]) -> None:
    """Runs the example's functions `check_NAME`: those that the command line names, or else all."""
    checks = {name.removeprefix(PREFIX): check for name, check in example.items() if name.startswith(PREFIX)}
    names = sys.argv[1:] or list(checks)
    if unknown := [name for name in names if name not in checks]:
        sys.exit(f"{unknown[0]!r} is not one of: {' '.join(checks)}")
    results = [passes(name, checks[name]) for name in names]
    sys.exit(not all(results))
