"""The bad values that take the place of a valid call's arguments."""

import math
import re
from collections.abc import Iterator

from arguments import Arguments, Buffer, Value, scalars
from dwarf import Entry
from exports import Export, spelling
from recipes import RECIPES, STALE
from valid import MEMORY, NODES

# Pointers that a call has to follow, with no way to tell a wrong one from a right one.
FOLLOWED = {"callback", "image", "kernel_arguments", "bus_id"}
WRONG_KINDS = ["stream", "event", "graph", "empty_node", "pool", "array", "device", "pageable"]
RELATED_KINDS = [MEMORY, NODES, ["stream", "capturing_stream"], ["stub", "function", "kernel", "symbol"]]


def numbers(bare: Entry) -> list[Value]:
    if str(bare) == "float32":
        return [-1.0, math.inf, math.nan]
    top = 1 << 8 * bare.size
    # The last is a size that an address space could hold, and small when it is cut to 32 bits.
    found: list[Value] = [0, top - 1, top // 2, top // 2 - 1, *[(1 << 44) + 8] * (bare.size == 8)]
    # Another kind of node would take any number in the union for a function, which has to be called.
    if bare.name == "hipGraphNodeType":
        return found
    return found + [value.number("const_value") for value in bare.each("enumerator")]


def pointers(entry: Entry, valid: Value) -> list[Value]:
    if isinstance(valid, Buffer):
        return [0, Buffer()] if valid.content else [0]
    if valid in FOLLOWED or str(valid).endswith("reference"):
        return [0, Buffer()] if valid == "image" else [0]
    if isinstance(valid, str):
        related = [kind for kinds in RELATED_KINDS if valid in kinds for kind in kinds]
        stale = [STALE + valid] * (valid in RECIPES)
        return [0, 8, -4096, *stale, *WRONG_KINDS, *related]
    is_handle = re.search(r"_t$|void\*$", spelling(entry)) and entry.type.type.tag != "subroutine_type"
    return [8, "stream", STALE + "array"] if is_handle else []


def is_in_use(path: str, arguments: Arguments) -> bool:
    """False for the members of a union other than the chosen one."""
    union = re.match(r".*\.(of|op|val|handle)\.\w+", path)
    return not union or any(other.startswith(union[0]) for other in arguments)


def changes(export: Export, arguments: Arguments) -> Iterator[Arguments]:
    """Each argument and field in turn, and then all numbers at once."""
    given = [(entry, path) for entry, path in scalars(export, arguments) if is_in_use(path, arguments)]
    for entry, path in given:
        valid = arguments.get(path, 0)
        values = pointers(entry, valid) if entry.type.tag == "pointer_type" else numbers(entry.type)
        yield from ({path: value} for value in dict.fromkeys(values) if value != valid)
    yield {path: 0 for _, path in given}
    sizes = [(entry.type, path) for entry, path in given if str(entry.type) == "uint64" and "flags" not in path]
    for index in range(5 if len(sizes) > 1 else 0):
        yield {path: numbers(bare)[index] for bare, path in sizes}
