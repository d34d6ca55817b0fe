"""ggml, the tensor library of llama.cpp. Its test compares each operation on the GPU with the CPU's."""

import re
from collections.abc import Sequence
from pathlib import Path

from .client import Case, Client, ClientError, Sample, Status, Verdict
from .sampling import draw_in_order

PROGRAM = "/usr/libexec/x86_64-linux-gnu/ggml/test-backend-ops"
RESULT = re.compile(r"  (\w+\(.*\)): (?:\x1b\[[\d;]+m)?(OK|FAIL|not supported|SUPPORTED|NOT SUPPORTED)")
STATUSES = {"OK": Status.PASSED, "FAIL": Status.FAILED, "not supported": Status.SKIPPED}


def operation(name: str) -> str:
    return name.partition("(")[0]


class Ggml(Client):
    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        support = dict(RESULT.findall(self.ask([PROGRAM, "support", "-b", "ROCm0"])))
        # Without a device, the program prints "OK" and nothing else.
        if not support:
            raise ClientError("ggml finds no HIP device")
        # That list lacks the fused operations. The BLAS back end names every case, and supports next to none.
        names = list(dict(RESULT.findall(self.ask([PROGRAM, "test", "-b", "BLAS"]))))
        eligible = [name for name in names if support.get(name) != "NOT SUPPORTED"]
        drawn = draw_in_order(eligible, operation, seed, size)
        return Sample(len(names), len(eligible), [Case(PROGRAM, name) for name in drawn])

    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        return [program, "test", "-b", "ROCm0", "-o", ",".join(names)]

    def verdict(self, line: str) -> Verdict | None:
        found = RESULT.search(line)
        return Verdict(found[1], STATUSES[found[2]]) if found else None
