"""C types as the compiler laid them out, read from an object file's debugging information."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

ENTRY = re.compile(r" <(\d+)><([0-9a-f]+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
ATTRIBUTE = re.compile(r" +<[0-9a-f]+> +DW_AT_(\w+) *: (?:\(indirect string[^)]*\): )?(.*)")
SCALARS = {2: "bool", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint"}
TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type")


@dataclass(eq=False)
class Entry:
    """A type, a member, a parameter, an enumerator or a variable."""

    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list[Entry] = field(default_factory=list)
    declared_type: Entry | None = None

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    def number(self, attribute: str) -> int:
        return int(self.attributes.get(attribute, "0").split()[0], 0)

    def each(self, tag: str) -> list[Entry]:
        return [child for child in self.children if child.tag == tag]

    @property
    def type(self) -> Entry:
        """Its type, or what it points to or holds, without typedefs and qualifiers."""
        return (self.declared_type or VOID).bare

    @property
    def bare(self) -> Entry:
        return self.type if self.tag in TRANSPARENT else self

    @property
    def has_const_type(self) -> bool:
        inner = self.declared_type or VOID
        return inner.tag == "const_type" or (inner.tag in TRANSPARENT and inner.has_const_type)

    @property
    def is_record(self) -> bool:
        return self.tag in ("structure_type", "union_type")

    @property
    def is_opaque(self) -> bool:
        return self is VOID or "declaration" in self.attributes

    @property
    def size(self) -> int:
        if self.tag != "array_type":
            return self.number("byte_size")
        size = self.type.size
        for axis in self.each("subrange_type"):
            size *= axis.number("count") or axis.number("upper_bound") + 1
        return size

    def __str__(self) -> str:
        """The same for types that are the same to a caller."""
        match self.tag:
            case "base_type":
                return f"{SCALARS[self.number('encoding')]}{8 * self.size}"
            case "pointer_type":
                return f"{'const ' * self.has_const_type}{self.type}*"
            case "array_type":
                return f"{self.type}[{self.size // self.type.size}]"
            case "subroutine_type":
                parameters = (str(parameter.type) for parameter in self.each("formal_parameter"))
                return f"{self.type}({', '.join(parameters)})"
            case _:
                return self.name or self.tag.removesuffix("_type")


VOID = Entry("void")


def read(object_file: Path) -> list[Entry]:
    """The entries at file scope."""
    dump = subprocess.check_output(["readelf", "--debug-dump=info", object_file], text=True)
    by_offset: dict[int, Entry] = {}
    path: list[Entry] = []
    for line in dump.splitlines():
        if start := ENTRY.match(line):
            entry = by_offset[int(start[2], 16)] = Entry(start[3])
            del path[int(start[1]) :]
            if path:
                path[-1].children.append(entry)
            path.append(entry)
        elif attribute := ATTRIBUTE.match(line):
            path[-1].attributes[attribute[1]] = attribute[2].strip()
    for entry in by_offset.values():
        if reference := re.match(r"<(0x[0-9a-f]+)>", entry.attributes.get("type", "")):
            entry.declared_type = by_offset[int(reference[1], 16)]
    return path[0].children
