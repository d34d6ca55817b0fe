"""CuPy and Triton, as examples/python runs them. Each check also makes sure of the library that served it."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path

from .client import CHECKOUT, Case, ExampleClient, Sample, Status, Verdict, output_of

EXAMPLE = CHECKOUT / "examples/python"


class Wheel(ExampleClient):
    """Its one package is a wheel of the example's requirements.txt."""

    @functools.cached_property
    def root(self) -> Path:
        return Path(output_of([str(EXAMPLE / "get-system")]).strip())

    @property
    def version(self) -> str:
        requirements = (EXAMPLE / "requirements.txt").read_text().split()
        return dict(line.split("==") for line in requirements if "==" in line)[self.packages[0]]

    @property
    def files(self) -> list[Path]:
        return [*super().files, *sorted(file for file in EXAMPLE.iterdir() if file.is_file())]

    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        program = f"{self.packages[0].split('-')[0]}_kernels.py"
        names = re.findall(r"^def check_(\w+)", (EXAMPLE / program).read_text(), re.MULTILINE)
        return Sample(len(names), len(names), [Case(program, name) for name in names[:size]])

    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        return [str(EXAMPLE / "run"), str(EXAMPLE / program), *names]

    def verdict(self, line: str) -> Verdict | None:
        found = re.match(r"(passed|failed) (\w+)", line)
        return Verdict(found[2], Status(found[1])) if found else None
