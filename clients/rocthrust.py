"""rocThrust, whose tests use Thrust's own framework."""

import re
from collections.abc import Sequence
from pathlib import Path

from .client import Case, Client, Sample, Status, Verdict
from .sampling import draw_in_order

FOLDER = "usr/libexec/rocm/librocthrust-tests"
STATUSES = {"PASS": Status.PASSED, "FAILURE": Status.FAILED, "ERROR": Status.FAILED, "KNOWN FAILURE": Status.SKIPPED}
ON_THE_HOST = "Host$|<thrust::host_vector>"
HUGE = "BigIndexes|LargeInput|LargeOutCount|out_of_memory"
# They make hundreds of streams each, which takes AMD's library about ten seconds.
MANY_STREAMS = "^test_async_(reduce|sort|transform)"
INELIGIBLE = re.compile(f"{ON_THE_HOST}|{HUGE}|{MANY_STREAMS}")


class RocThrust(Client):
    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        programs = sorted(file.name for file in (self.root / FOLDER).glob("test_*"))
        cases = [
            Case(program, name)
            for program in programs
            for name in dict.fromkeys(self.ask([f"/{FOLDER}/{program}", "--list"]).splitlines())
        ]
        eligible = [case for case in cases if not INELIGIBLE.search(case.name)]
        return Sample(len(cases), len(eligible), draw_in_order(eligible, lambda case: case.program, seed, size))

    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        return [f"/{FOLDER}/{program}", "--verbose", "--sizes=medium", *names]

    def verdict(self, line: str) -> Verdict | None:
        found = re.search(r"\r\[(PASS|FAILURE|ERROR|KNOWN FAILURE)\] +(?:\S+ ms +)?(.+)$", line)
        return Verdict(found[2], STATUSES[found[1]]) if found else None
