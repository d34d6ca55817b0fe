"""Finds where our declarations differ from AMD's."""

import re
from collections.abc import Iterator

from declarations import Declarations
from dwarf import VOID, Entry

Release = tuple[int, int]
Place = tuple[int, Entry]

# NAME_hip5_2 is NAME in HIP 5.2 and before, and NAME_hip5 in any HIP 5 and before.
OLDER_FORM = re.compile(r"(\w+)_hip(\d)(?:_(\d))?")
# Our header has plain pointers for these handles.
HANDLES = ("hipArray", "hipMipmappedArray", "__hip_texture", "__hip_surface")


def is_handle(pointer: Entry) -> bool:
    return pointer.type.is_record and pointer.type.name in HANDLES


def plain_name(name: str) -> str:
    return older[1] if (older := OLDER_FORM.fullmatch(name)) else name


def in_release(names: set[str], release: Release) -> dict[str, str]:
    """Our name for each of AMD's names."""
    forms: dict[str, list[tuple[Release, str]]] = {}
    for name in names:
        older = OLDER_FORM.fullmatch(name)
        plain, last = (older[1], (int(older[2]), int(older[3] or 99))) if older else (name, (99, 99))
        if release <= last:
            forms.setdefault(plain, []).append((last, name))
    return {plain: min(choices)[1] for plain, choices in forms.items()}


def members(record: Entry, path: str = "", start: int = 0) -> Iterator[tuple[str, Place]]:
    """The path, offset and type of each member at any depth."""
    for member in record.each("member"):
        inner = f"{path}.{member.name}".strip(".")
        offset = start + member.number("data_member_location")
        if member.name:
            yield inner, (offset, member.type)
        if member.type.is_record:
            yield from members(member.type, inner, offset)


def spelling(path: str) -> str:
    """Our structures put some fields in groups: `src.pitch` is AMD's `srcPitch`."""
    return path.replace(".", "").lower()


class Comparison:
    def __init__(self, ours: Declarations, amds: Declarations, release: Release, renamed: dict[str, str]) -> None:
        self.ours, self.amds, self.release, self.renamed = ours, amds, release, renamed
        self.compared = dict.fromkeys(("constants", "types", "fields", "functions"), 0)
        self.grouping: set[Entry] = set()
        self.unmatched: list[str] = []

    def differences(self) -> Iterator[str]:
        """Also notes, in `unmatched`, our names that AMD's headers lack."""
        for name, ours, amds in self.pairs("constants"):
            if ours != amds:
                yield f"{name}: {ours}, AMD's {amds}"
        for name, ours, amds in self.pairs("types"):
            if ours.is_record and amds.is_record and not (ours.is_opaque or amds.is_opaque):
                yield from self.of_records(name, ours, amds)
            elif not self.agree(ours, amds):
                yield f"{name}: {ours}, AMD's {amds}"
        for name, ours, amds in self.pairs("functions"):
            yield from self.of_functions(name, ours, amds)
        self.unmatched = [name for name in self.unmatched if self.ours.types.get(name) not in self.grouping]

    def pairs(self, kind: str) -> Iterator[tuple[str, Entry, Entry]]:
        ours, amds = getattr(self.ours, kind), getattr(self.amds, kind)
        for plain, name in sorted(in_release(set(ours), self.release).items()):
            theirs = amds.get(self.renamed.get(plain, plain))
            if theirs is None:
                self.unmatched.append(name)
            else:
                self.compared[kind] += 1
                yield name, ours[name], theirs

    def of_records(self, name: str, ours: Entry, amds: Entry) -> Iterator[str]:
        if ours.size != amds.size:
            yield f"{name}: {ours.size} bytes, AMD's {amds.size}"
        theirs = {spelling(path): place for path, place in members(amds)}
        done: tuple[str, ...] = ()
        for path, (offset, kind) in members(ours):
            if path.startswith(done):
                continue
            place = theirs.get(spelling(self.amds_path(plain_name(name), path)))
            if kind.is_record and (place is None or not self.is_counterpart(kind, place[1])):
                self.grouping.add(kind)
                continue
            done += (f"{path}.",)
            self.compared["fields"] += 1
            if place is None:
                yield f"{name}.{path}: not in AMD's"
            elif offset != place[0] or not self.agree(kind, place[1]):
                yield f"{name}.{path}: {kind} at {offset}, AMD's {place[1]} at {place[0]}"

    def amds_path(self, record: str, path: str) -> str:
        """Renames the longest start of the path for which there is a new name."""
        parts = path.split(".")
        for length in range(len(parts), 0, -1):
            start = self.renamed.get(".".join([record, *parts[:length]]))
            if start is not None:
                return ".".join([start, *parts[length:]])
        return path

    def of_functions(self, name: str, ours: Entry, amds: Entry) -> Iterator[str]:
        mine, theirs = ours.each("formal_parameter"), amds.each("formal_parameter")
        if len(mine) != len(theirs):
            yield f"{name}: {len(mine)} parameters, AMD's {len(theirs)}"
        if not self.agree(ours.type, amds.type):
            yield f"{name}: returns {ours.type}, AMD's {amds.type}"
        for number, (one, other) in enumerate(zip(mine, theirs, strict=False), 1):
            # A program that is written for AMD's header may pass a pointer to a constant.
            drops_const = other.type.has_const_type and not one.type.has_const_type and not is_handle(other.type)
            if drops_const or not self.agree(one.type, other.type):
                yield f"{name}, parameter {number}: {one.type}, AMD's {other.type}"

    def is_counterpart(self, ours: Entry, amds: Entry) -> bool:
        name = plain_name(ours.name)
        return self.amds.types.get(self.renamed.get(name, name)) is amds or (name == amds.name != "")

    def agree(self, ours: Entry, amds: Entry) -> bool:
        """Structures and enumerations are compared on their own, so here their names decide."""
        if ours.tag == "base_type" and amds.tag == "enumeration_type":
            return str(ours) in ("int32", "uint32") and amds.size == 4
        if ours.is_record and amds.is_record:
            return self.is_counterpart(ours, amds)
        if ours.tag != amds.tag:
            return False
        match ours.tag:
            case "pointer_type":
                return (ours.type is VOID and is_handle(amds)) or self.agree(ours.type, amds.type)
            case "array_type":
                return ours.size == amds.size and self.agree(ours.type, amds.type)
            case "subroutine_type":
                return not any(self.of_functions("", ours, amds))
            case "enumeration_type":
                return self.is_counterpart(ours, amds)
            case _:
                return str(ours) == str(amds)
