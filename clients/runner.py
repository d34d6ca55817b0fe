"""Runs cases in as few processes as their crashes and time-outs allow."""

import contextlib
import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from .client import Status, Verdict

CASES_IN_A_PROCESS = 250
# Limits are in CPU time, so that a busy machine changes no result. A case that sleeps gets this much more.
WALL_TIME_FACTOR = 12
POLL_SECONDS = 0.2
# How long `rosehip check` may take over its report, once the program is stopped.
REPORT_SECONDS = 30
FINDINGS = re.compile(r"^rosehip: \d+ finding", re.MULTILINE)


def cpu_seconds(pid: int) -> float:
    """That of the process, and of the children that its main thread has running."""
    seconds = 0.0
    # A child may end at any time, and some kernels do not list children.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        seconds += sum(cpu_seconds(int(child)) for child in children)
    return seconds


class Process:
    """A test program, which is stopped if it takes too long over one case."""

    def __init__(self, command: Sequence[str], seconds: float, start_seconds: float) -> None:
        self.child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )
        self.seconds = seconds
        self.over_time = False
        self.begin_case(start_seconds)

    def begin_case(self, extra_seconds: float = 0) -> None:
        seconds = self.seconds + extra_seconds
        self.cpu_deadline = cpu_seconds(self.child.pid) + seconds
        self.wall_deadline = time.monotonic() + seconds * WALL_TIME_FACTOR

    def lines(self) -> Iterator[str]:
        assert self.child.stdout
        output, rest = self.child.stdout.fileno(), b""
        while not self.over_time:
            if select.select([output], [], [], POLL_SECONDS)[0]:
                if not (data := os.read(output, 1 << 16)):
                    break
                *lines, rest = (rest + data).split(b"\n")
                yield from (line.decode(errors="replace") for line in lines)
            self.over_time = cpu_seconds(self.child.pid) > self.cpu_deadline or time.monotonic() > self.wall_deadline
        yield rest.decode(errors="replace")

    def last_words(self) -> str:
        """Asks it to end, and returns what it still prints."""
        os.killpg(self.child.pid, signal.SIGTERM)
        try:
            return self.child.communicate(timeout=REPORT_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            return ""

    def stop(self, grace_seconds: float = 0) -> int:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(grace_seconds)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        assert self.child.stdout
        self.child.stdout.close()
        return self.child.wait()


def run_cases(
    names: Sequence[str],
    command_for: Callable[[Sequence[str]], list[str]],
    verdict_of: Callable[[str], Verdict | None],
    seconds: float,
    log: TextIO,
    start_seconds: float = 5,
) -> Iterator[Verdict]:
    """Yields a verdict on every case. A later verdict on the same case replaces the earlier one.

    When a process ends early, the first case without a verdict is blamed, and the rest go to a new process.
    """
    pending = list(names)
    while pending:
        batch = pending[:CASES_IN_A_PROCESS]
        seen: dict[str, Verdict] = {}
        command = command_for(batch)
        print("$", *command, file=log, flush=True)
        process = Process(command, seconds, start_seconds)
        grace_seconds, has_findings = 0.0, False
        try:
            for line in process.lines():
                print(line, file=log, flush=True)
                has_findings |= bool(FINDINGS.search(line))
                verdict = verdict_of(line)
                if verdict and verdict.name in batch:
                    process.begin_case()
                    # A program may run a case twice.
                    if verdict.name not in seen or verdict.status is Status.FAILED:
                        seen[verdict.name] = verdict
                        yield verdict
            if process.over_time:
                print(words := process.last_words(), file=log)
                has_findings |= bool(FINDINGS.search(words))
            grace_seconds = 0 if process.over_time else seconds
        finally:
            status = process.stop(grace_seconds)
        print("$ ended", "over time" if process.over_time else f"with status {status}", file=log, flush=True)

        unfinished = [name for name in batch if name not in seen]
        explained = status == 0 or status > 0 and any(verdict.status is Status.FAILED for verdict in seen.values())
        if unfinished:
            seen[unfinished[0]] = Verdict(unfinished[0], Status.OVER_TIME if process.over_time else Status.CRASHED)
            yield seen[unfinished[0]]
        elif not explained and not has_findings:
            # A crash or a hang at exit counts against the last case.
            yield Verdict(batch[-1], Status.CRASHED)
        if has_findings:
            yield from (Verdict(name, Status.REPORTED) for name in seen)
        pending = [name for name in pending if name not in seen]
