"""rocRAND."""

from collections.abc import Sequence
from pathlib import Path

from .client import Case, Sample
from .gtest import GoogleTestClient, only
from .sampling import draw_in_order

FOLDER = "usr/libexec/rocm/librocrand1-tests"
# Each case of these sets up a generator whose state takes seconds to compute. Other programs cover the same generators.
TOO_SLOW = {f"test_rocrand_{name}" for name in ("host", "lfsr113_prng", "mrg_prng", "mt19937_prng", "xorwow_prng")}


def is_eligible(case: Case) -> bool:
    """Programs with other names test code on the host alone."""
    return case.program.startswith("test_rocrand_") and case.program not in TOO_SLOW


class RocRand(GoogleTestClient):
    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        programs = sorted(file.name for file in (self.root / FOLDER).glob("test_*"))
        cases = [Case(program, name) for program in programs for name in self.list_tests([f"/{FOLDER}/{program}"])]
        eligible = list(filter(is_eligible, cases))
        return Sample(len(cases), len(eligible), draw_in_order(eligible, lambda case: case.program, seed, size))

    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        return [f"/{FOLDER}/{program}", only(names)]
