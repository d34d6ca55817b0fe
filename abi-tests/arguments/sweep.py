"""Usage: sweep.py LIBRARY RELEASE [REGEX], under `rosehip run` with two software GPUs, where the fixtures are.

Calls each export that matches with valid arguments, and then with each of them in turn null, zero, huge, stale or of
the wrong kind. No call may crash, hang, panic or fault a GPU. docs/robustness.md has the method and its limits.
"""

import mmap
import multiprocessing
import os
import re
import resource
import signal
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import exports
import hostile
import valid
from arguments import Arguments
from exports import Export
from world import MOST_GUESSES, Library, World

PER_THREAD_STREAM = 2
PATIENCE_SECONDS = 30
# A call that believes a huge count fails on this, and not on the machine's memory.
MOST_MEMORY = 3 << 30
# A huge grid may be valid, and would run for years.
LAUNCHES_KERNELS = re.compile(r"Launch(?!Host)(?<!GraphLaunch)|KernelNode|GraphAddNode|Graph(Exec)?NodeSetParams")


class Board:
    """What a worker is doing, and has done, in memory that outlasts it."""

    def __init__(self) -> None:
        memory = memoryview(mmap.mmap(-1, 4096))
        self.numbers, self.text = memory[:64].cast("Q"), memory[64:]

    def announce(self, call: str) -> None:
        self.text[:] = call.encode()[: len(self.text)].ljust(len(self.text))

    @property
    def call(self) -> str:
        return bytes(self.text).decode().rstrip()


NEXT, CALLS, REFUSED, WITHOUT_SUCCESS = range(4)


@dataclass
class Worker:
    library: Library
    board: Board
    log: IO[bytes]

    def attempt(self, export: Export, arguments: Arguments, change: Arguments) -> bool | None:
        """Whether the call succeeded, unless it could not be made."""
        self.board.announce(f"{export.symbol} with {change} in {arguments}")
        signal.alarm(PATIENCE_SECONDS)
        with World(self.library) as world:
            outcome = world.try_call(export, arguments | change)
            if outcome and outcome.succeeded:
                world.run_graph()
                self.library.call("hipStreamSynchronize", world.objects.get("stream", 0))
        self.library.end_capture(PER_THREAD_STREAM)
        if self.library.call("hipDeviceSynchronize") != 0:
            sys.exit("the device has a lasting error")
        if os.fstat(self.log.fileno()).st_size and b"internal error" in os.pread(self.log.fileno(), 1 << 20, 0):
            sys.exit("it panicked")
        return outcome.succeeded if outcome else None

    def starting_points(self, export: Export) -> Iterator[Arguments]:
        guesses = list(islice(valid.candidates(export, {}), MOST_GUESSES))
        found = next((each for each in guesses if self.attempt(export, each, {})), None)
        if found is None:
            self.board.numbers[WITHOUT_SUCCESS] += 1
            print(f"no guess succeeds: {export.symbol}", flush=True)
            found = {path: value if self.library.can_make(value) else 0 for path, value in guesses[0].items()}
        yield found
        yield from (each for each in valid.variants(export, found) if self.attempt(export, each, {}))

    def sweep(self, export: Export) -> None:
        calls_before = self.board.numbers[CALLS]
        for arguments in self.starting_points(export):
            for change in hostile.changes(export, arguments):
                succeeded = self.attempt(export, arguments, change)
                self.board.numbers[CALLS] += succeeded is not None
                self.board.numbers[REFUSED] += succeeded is False
        assert self.board.numbers[CALLS] > calls_before, "it was never called"
        for device in 1, 0:
            self.library.call("hipSetDevice", device)
            self.library.call("hipDeviceReset")
        self.log.truncate(0)


def work(path: str, table: dict[str, Export], chosen: list[Export], board: Board, log: IO[bytes]) -> None:
    os.dup2(log.fileno(), sys.stderr.fileno())
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    worker = Worker(Library(path, table), board, log)
    while board.numbers[NEXT] < len(chosen):
        worker.sweep(chosen[board.numbers[NEXT]])
        board.numbers[NEXT] += 1


def supervise(path: str, table: dict[str, Export], chosen: list[Export], board: Board) -> int:
    """Gives the number of exports that failed. After each, a new worker goes on with the next."""
    failures = board.numbers[NEXT] = 0
    while board.numbers[NEXT] < len(chosen):
        with tempfile.TemporaryFile("a+b") as log:
            worker = multiprocessing.get_context("fork").Process(target=work, args=(path, table, chosen, board, log))
            worker.start()
            worker.join()
            if status := worker.exitcode:
                said = os.pread(log.fileno(), 1 << 20, 0).decode(errors="replace")[-600:]
                end = signal.Signals(-status).name if status < 0 else "failure"
                print(f"FAILED, {end}: {board.call}\n{said}", flush=True)
                failures += 1
                board.numbers[NEXT] += 1
    return failures


def main(path: str, release: str, only: str = "") -> int:
    table = exports.read(int(Path(path).suffix[1:]), release)
    chosen = [export for symbol, export in table.items() if re.search(only, symbol)]
    board, failures = Board(), 0
    for launches in False, True:
        os.environ["ROSEHIP_NO_EXEC"] = str(int(launches))
        part = [export for export in chosen if bool(LAUNCHES_KERNELS.search(export.name)) == launches]
        failures += supervise(path, table, part, board)
    _, calls, refused, without_success = board.numbers[:4]
    print(f"{len(chosen)} exports, of which {without_success} had no valid call to start from")
    print(f"{calls} calls with bad arguments, of which {refused} were refused; {failures} exports failed")
    # If guesses failed at large, the bad arguments would all be refused at the first check.
    return int(failures > 0 or calls == 0 or (not only and without_success > len(chosen) // 7))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
