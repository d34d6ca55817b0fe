"""The arguments of one call, and their way into C.

They are values by path. `size` is a parameter, `p*` what `p` points to, and `p*.extent.width` a field of that.
"""

import ctypes
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from dwarf import Entry
from exports import Export

# More than any valid call reads or writes.
BUFFER_BYTES = 16 << 10


@dataclass(frozen=True)
class Buffer:
    """A pointer to the caller's memory, which is zero where neither `content` nor a path says otherwise."""

    content: bytes = b""


# A string names a kind of object; see recipes.py.
Value = int | float | str | Buffer
Arguments = dict[str, Value]


def parts(entry: Entry, path: str) -> Iterator[tuple[Entry, str, int]]:
    """The scalars in a value, with their paths and offsets. Of an array there is only the first element."""
    if entry.type.is_record:
        for member in entry.type.each("member"):
            for part, inner, offset in parts(member, f"{path}.{member.name}"):
                yield part, inner, member.number("data_member_location") + offset
    elif entry.type.tag == "array_type":
        yield from parts(entry.type, path)
    else:
        yield entry, path, 0


@cache
def layout(entry: Entry, path: str) -> list[tuple[Entry, str, int]]:
    return list(parts(entry, path))


def scalars(export: Export, arguments: Arguments) -> Iterator[tuple[Entry, str]]:
    """All that the call is given, behind pointers too."""

    def within(entry: Entry, path: str) -> Iterator[tuple[Entry, str]]:
        for part, inner, _ in layout(entry, path):
            yield part, inner
            if any(other.startswith(f"{inner}*") for other in arguments):
                yield from within(part.type, f"{inner}*")

    for parameter in export.parameters:
        yield from within(parameter, parameter.name)


@cache
def c_type(bare: Entry) -> type[Any]:
    """A type that is passed in the same way. No struct that is passed by value has a float."""
    if bare.is_record:
        fields = [(f"word{index}", ctypes.c_uint32) for index in range(bare.size // 4)]
        return type("Words", (ctypes.Structure,), {"_fields_": fields})
    return {"float32": ctypes.c_float}.get(str(bare), ctypes.c_uint64 if bare.size == 8 else ctypes.c_uint32)


class Encoder:
    """Holds the buffers of one call, by their paths."""

    def __init__(self, arguments: Arguments, find: Callable[[str], int]) -> None:
        self.arguments, self.find = arguments, find
        self.buffers: dict[str, ctypes.Array[ctypes.c_char]] = {}

    def parameters(self, export: Export) -> list[Any]:
        encoded = []
        for parameter in export.parameters:
            data = bytearray(max(parameter.type.size, 8))
            self.store(memoryview(data), parameter, parameter.name)
            encoded.append(c_type(parameter.type).from_buffer(data))
        return encoded

    def store(self, target: memoryview, entry: Entry, path: str) -> None:
        for part, inner, offset in layout(entry, path):
            if inner in self.arguments:
                data = self.scalar(part.type, inner)
                target[offset : offset + len(data)] = data

    def scalar(self, bare: Entry, path: str) -> bytes:
        value = self.arguments[path]
        if isinstance(value, Buffer):
            buffer = self.buffers[path] = ctypes.create_string_buffer(value.content, len(value.content) + BUFFER_BYTES)
            self.store(memoryview(buffer).cast("B"), bare, f"{path}*")
            value = ctypes.addressof(buffer)
        elif isinstance(value, str):
            value = self.find(value)
        if isinstance(value, float):
            return struct.pack("f", value)
        return (value % (1 << 8 * bare.size)).to_bytes(bare.size, "little")
