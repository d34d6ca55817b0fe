"""rocRAND."""

from collections.abc import Sequence
from pathlib import Path

from .client import Case, Sample
from .gtest import GoogleTestClient, only
from .sampling import draw_in_order

FOLDER = "usr/libexec/rocm/librocrand1-tests"


def is_eligible(case: Case) -> bool:
    """The other programs test code on the host alone."""
    return case.program.startswith("test_rocrand_")


class RocRand(GoogleTestClient):
    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        programs = sorted(file.name for file in (self.root / FOLDER).glob("test_*"))
        cases = [Case(program, name) for program in programs for name in self.list_tests([f"/{FOLDER}/{program}"])]
        eligible = list(filter(is_eligible, cases))
        return Sample(len(cases), len(eligible), draw_in_order(eligible, lambda case: case.program, seed, size))

    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        return [f"/{FOLDER}/{program}", only(names)]
