"""Compiles a header to learn what it declares."""

import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import dwarf
from dwarf import Entry


@dataclass
class Declarations:
    constants: dict[str, int] = field(default_factory=dict)
    types: dict[str, Entry] = field(default_factory=dict)
    functions: dict[str, Entry] = field(default_factory=dict)


class Header:
    def __init__(self, compiler: list[str], source: str) -> None:
        self.compiler, self.source = compiler, source
        text = self.run("-E", "-dD", source=source)
        self.macros = dict(re.findall(r"^#define (\w+) (.+)", text, re.MULTILINE))
        code = re.sub(r"^#.*", "", text, flags=re.MULTILINE)
        self.called = set(re.findall(r"(\w+)\s*\((?!\*)", code))

    def run(self, *options: str, source: str) -> str:
        return subprocess.check_output([*self.compiler, "-w", *options, "-"], input=source, text=True)

    def compile(self, probes: Iterable[str], *options: str) -> list[Entry]:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "probe.o")
            self.run("-c", "-gdwarf-4", f"-o{output}", *options, source="\n".join([self.source, *probes]))
            return dwarf.read(output)

    def declarations(self, macros: Iterable[str], functions: Iterable[str], *options: str) -> Declarations:
        """Those of the macros and functions that it has, and the types and enumerators that they use."""
        found = Declarations()
        macros = self.macros.keys() & macros
        types = {name for name in macros if re.fullmatch(r"\w+_t\w*", self.macros[name])}
        probes = [f"typedef {name} probe_{name};" for name in types]
        probes += [f"enum {{ probe_{name} = (long long)({name}) }};" for name in macros - types]
        probes += [f"#undef {name}\n__typeof__({name})* probe_{name};" for name in self.called.intersection(functions)]
        for entry in self.compile(probes, *options):
            if entry.tag == "variable" and entry.name.startswith("probe_"):
                found.functions[entry.name.removeprefix("probe_")] = entry.type.type
            for value in entry.each("enumerator"):
                found.constants[value.name.removeprefix("probe_")] = value.number("const_value")
            if entry.name and (entry.tag in ("typedef", "enumeration_type") or entry.is_record):
                found.types[entry.name.removeprefix("probe_")] = entry.bare
        return found
