"""Verdicts on disk, so that a run can be resumed."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from .client import CHECKOUT, Case, Client, Status, Verdict


def fingerprint(client: Client, runtime: str) -> str:
    """Changes with whatever could change a verdict: packages, our libraries, their settings and the time limit."""
    files = [*client.files, CHECKOUT / "build/lib/librosehip-softgpu.so"]
    if runtime != "stock":
        files.append(CHECKOUT / f"build/lib/libamdhip64.so.{client.abi}")
    settings = sorted(item for item in os.environ.items() if item[0].startswith("ROSEHIP_"))
    digest = hashlib.blake2b(repr((settings, client.seconds)).encode(), digest_size=8)
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


class Results:
    """One line of JSON for each verdict. Those of other builds are ignored, or with `keep_passes` all but passes."""

    def __init__(self, file: Path, build: str, keep_passes: bool) -> None:
        self.file = file
        self.build = build
        self.verdicts: dict[Case, Verdict] = {}
        for line in file.read_text().splitlines() if file.exists() else []:
            # An interrupted run may have left half a line.
            with contextlib.suppress(ValueError):
                its_build, program, name, status, answer = json.loads(line)
                case, verdict = Case(program, name), Verdict(name, Status(status), answer)
                if its_build == build or keep_passes and verdict.status is Status.PASSED:
                    self.verdicts[case] = verdict
                else:
                    self.verdicts.pop(case, None)

    def add(self, case: Case, verdict: Verdict) -> None:
        self.verdicts[case] = verdict
        with self.file.open("a") as file:
            file.write("\n" + json.dumps([self.build, *case, verdict.status, verdict.answer]))
