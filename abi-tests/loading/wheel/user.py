"""Usage: user.py STEP...

Takes the steps, has the stand-in's kernel write to all that they allocated, and prints the process's mappings.
"""

import ctypes
import importlib
import sys
from pathlib import Path


def allocate(hip: ctypes.CDLL) -> int:
    cell = ctypes.c_void_p()
    if error := hip.hipMalloc(ctypes.byref(cell), ctypes.c_size_t(4)):
        sys.exit(f"hipMalloc gave {error}")
    return cell.value or 0


cells = []
for step in sys.argv[1:]:
    action, _, name = step.partition(":")
    if action == "import":
        extension = importlib.import_module("stand_in.extension")
    elif action == "load":
        ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    elif action == "allocate":
        cells.append(allocate(ctypes.CDLL(name)))
    else:
        sys.exit(f"{step!r} is no step")

# The kernel adds the number of its calls.
stored = [extension.store(cell) for cell in cells]
if not cells or stored != list(range(701, 701 + len(cells))):
    sys.exit(f"the kernel stored {stored}")
print(Path("/proc/self/maps").read_text())
