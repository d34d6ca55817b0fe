"""The exports of one ABI, with the types and the names of their parameters."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import dwarf
from dwarf import Entry

HERE = Path(__file__).parent
CHECKOUT = HERE.parent.parent


@dataclass(frozen=True)
class Export:
    symbol: str
    # What it is declared as, without the ending of a twin for the per-thread stream.
    name: str
    declaration: Entry

    @property
    def parameters(self) -> list[Entry]:
        return self.declaration.each("formal_parameter")

    @property
    def returns_code(self) -> bool:
        return self.declaration.type.tag == "enumeration_type" and not self.name.endswith("LastError")


def spelling(entry: Entry) -> str:
    """Its type as the header has it, without qualifiers."""
    declared = entry.declared_type
    if not declared:
        return "void"
    return declared.name or spelling(declared) + "*" * (declared.tag == "pointer_type")


def header_for(abi: int, release: str) -> str:
    text = (CHECKOUT / "include/rosehip.h").read_text()
    types, start, functions = text.partition('extern "C" {')
    older = {5: ["_hip5", "_hip5_2"] if release == "5.2" else ["_hip5"]}.get(abi, [])
    for ending in older:
        for name in re.findall(rf"^}} (\w+){ending};", types, re.MULTILINE):
            functions = re.sub(rf"\b{name}\b", name + ending, functions)
    fill = "HIP_MEMSET_NODE_PARAMS" if abi == 6 else "hipMemsetParams"
    functions = re.sub(r"(hipDrvGraph\w*Memset[^;]*)void", rf"\1{fill}", functions)
    functions += (HERE / "undeclared.h").read_text() + "enum hipError_t unsupported(void *first, int second);"
    # Only a definition has the names of its parameters in the debugging information.
    return types + start + re.sub(r"\);$", ") {}", functions, flags=re.MULTILINE)


def read(abi: int, release: str) -> dict[str, Export]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "header.o")
        command = [os.environ.get("CC", "cc"), "-w", "-c", "-gdwarf-4", "-xc", "-", f"-o{output}"]
        subprocess.run(command, input=header_for(abi, release), text=True, check=True)
        declared = {entry.name: entry for entry in dwarf.read(output) if entry.tag == "subprogram"}
    exports = {}
    for line in (CHECKOUT / "exports.txt").read_text().splitlines():
        if not line.startswith("#") and str(abi) in line.split()[2]:
            symbol, _, _, *other = line.split()
            name = other[-1] if other else symbol
            exports[symbol] = Export(symbol, name.removesuffix("_spt"), declared[name])
    return exports
