"""rocFFT, which compiles its kernels at run time."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .client import Case, Sample
from .gtest import GoogleTestClient, only
from .sampling import draw

PROGRAM = "/usr/libexec/rocm/librocfft0-tests/rocfft-test"
MOST_ELEMENTS = 2**14
TRANSFORM = re.compile(r"(\w+)/accuracy_test\..*_len_([\d_]+)_([a-z]+)_.*?batch_(\d+)_")
# A case needs about ten kernels, and compiling them takes a hundred times as long as running them.
# So the sample has several cases of each shape, which share kernels, and both libraries use one cache.
CASES_OF_A_SHAPE = 16
# The first case of this suite does without the cache, so that the compiler is reached through each library.
COMPILED_AFRESH = "pow2_1D/accuracy_test."
SETTINGS = {
    "afresh": "ROCFFT_RTC_CACHE_READ_DISABLE=1",
    "cached": "ROCFFT_RTC_CACHE_PATH=/var/cache/rocfft-kernels.db",
}


class Shape(NamedTuple):
    suite: str
    lengths: str
    precision: str


def small_transforms(names: Sequence[str]) -> dict[Shape, list[str]]:
    """Those that are compared with FFTW's results. Most others need a database of a card's."""
    shapes = defaultdict(list)
    for name in names:
        if found := TRANSFORM.match(name):
            suite, lengths, precision, batches = found.groups()
            if math.prod(map(int, lengths.split("_"))) * int(batches) <= MOST_ELEMENTS:
                shapes[Shape(suite, lengths, precision)].append(name)
    return shapes


class RocFft(GoogleTestClient):
    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        names = self.list_tests([PROGRAM, "--seed", str(seed)])
        shapes = small_transforms(names)
        afresh = next(name for name in names if name.startswith(COMPILED_AFRESH))
        drawn = [
            name
            for shape in draw(list(shapes), lambda shape: shape.suite, seed, size)
            for name in draw(shapes[shape], lambda _: "", seed, CASES_OF_A_SHAPE)
            if name != afresh
        ]
        cached = set(drawn[: size - 1])
        cases = [Case("afresh", afresh), *(Case("cached", name) for name in names if name in cached)]
        return Sample(len(names), sum(map(len, shapes.values())), cases)

    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        # By default it starts a process for most kernels, and skips a case in which a HIP call fails.
        settings = [SETTINGS[program], "ROCFFT_RTC_PROCESS=0"]
        return ["env", *settings, PROGRAM, "--seed", str(seed), "--skip_runtime_fails", "0", only(names)]
