"""The command behind `make clients`."""

import argparse
import contextlib
import fcntl
import functools
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from .client import CHECKED, CHECKOUT, Case, Client, ClientError, Sample, Status, Verdict
from .ggml import Ggml
from .llama import PACKAGES as LLAMA
from .llama import Llama
from .report import LEFT_OUT, Comparison, table
from .results import Results, fingerprint
from .rocblas import RocBlas
from .rocfft import RocFft
from .rocrand import RocRand
from .rocthrust import RocThrust
from .runner import run_cases
from .wheels import Wheel

GGML = ["libggml0-backend-hip", "libggml0-backend-blas", "libopenblas0-serial"]
CLIENTS = [
    Ggml("ggml", 6, "gfx90a", GGML),
    Ggml("ggml-gfx1100", 6, "gfx1100", GGML),
    Llama("llama", 6, "gfx90a", LLAMA, seconds=300),
    Llama("llama-gfx1100", 6, "gfx1100", LLAMA, seconds=300),
    RocBlas("rocblas", 6, "gfx90a", ["librocblas4-tests", "libopenblas0-serial"]),
    RocFft("rocfft", 6, "gfx90a", ["librocfft0-tests"], seconds=20),
    RocFft("rocfft7", 7, "gfx942", ["librocfft0-tests/experimental"], seconds=20),
    RocRand("rocrand", 6, "gfx90a", ["librocrand1-tests/sid"]),
    RocThrust("rocthrust", 6, "gfx90a", ["librocthrust-tests"]),
    Wheel("cupy", 7, "gfx90a", ["cupy-rocm-7-0"], seconds=60),
    Wheel("cupy-gfx942", 7, "gfx942", ["cupy-rocm-7-0"], seconds=60),
    Wheel("cupy-gfx1100", 7, "gfx1100", ["cupy-rocm-7-0"], seconds=60),
    Wheel("triton", 7, "gfx90a", ["triton"], seconds=60),
    Wheel("triton-gfx942", 7, "gfx942", ["triton"], seconds=60),
    Wheel("triton-gfx1100", 7, "gfx1100", ["triton"], seconds=60),
]
# A case that AMD's library only just finishes in time must not count against rosehip.
ROSEHIP_TIME_FACTOR = 3
PROGRESS_SECONDS = 20


class Progress:
    def __init__(self, title: str, total: int) -> None:
        self.title, self.total = title, total
        self.started = self.shown = time.monotonic()

    def show(self, verdicts: Sequence[Verdict], last: bool = False) -> None:
        now, terminal = time.monotonic(), sys.stderr.isatty()
        if terminal or last or now > self.shown + PROGRESS_SECONDS:
            self.shown = now
            counts = Counter(verdict.status.value for verdict in verdicts)
            parts = [f"{len(verdicts)} of {self.total} cases in {now - self.started:.0f} s"]
            parts += [f"{count} {status}" for status, count in counts.most_common()]
            end = "\r" if terminal and not last else "\n"
            print(f"{self.title}: {', '.join(parts)}", end=end, file=sys.stderr, flush=True)


def run_on(
    client: Client, runtime: str, cases: Sequence[Case], folder: Path, options: argparse.Namespace
) -> dict[Case, Verdict]:
    results = Results(folder / f"{runtime}.jsonl", fingerprint(client, runtime), options.keep_passes)
    library, factor = ("AMD's library", 1) if runtime == "stock" else ("rosehip", ROSEHIP_TIME_FACTOR)
    seconds = options.alone or client.seconds * factor
    progress = Progress(f"{client.name} on {library}", len(cases))

    def so_far() -> list[Verdict]:
        return [results.verdicts[case] for case in cases if case in results.verdicts]

    def command_for(program: str, names: Sequence[str]) -> list[str]:
        return client.on(runtime, client.command(program, names, options.seed, folder))

    with (folder / f"{runtime}.log").open("a") as log:
        for program in dict.fromkeys(case.program for case in cases):
            names = [case.name for case in cases if case.program == program and case not in results.verdicts]
            command = functools.partial(command_for, program)
            for verdict in run_cases(names, command, client.verdict, seconds, log):
                results.add(Case(program, verdict.name), verdict)
                progress.show(so_far())
    progress.show(so_far(), last=True)
    return results.verdicts


@contextlib.contextmanager
def drawn(client: Client, options: argparse.Namespace) -> Iterator[tuple[Sample, Path]]:
    """The client's sample, and a folder for its results that no other run is using."""
    name = f"alone-{options.alone}" if options.alone else "seed"
    folder = CHECKOUT / "build/clients" / client.name / f"{name}-{options.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        print(f"{client.name}: drawing up to {options.size} cases with seed {options.seed}", file=sys.stderr)
        yield client.sample(options.seed, options.size, folder), folder


def passes_alone(client: Client, options: argparse.Namespace) -> bool:
    """Runs the sample on rosehip only. Cases that are skipped or over time count neither way."""
    with drawn(client, options) as (sample, folder):
        verdicts = run_on(client, CHECKED if options.check else "rosehip", sample.cases, folder, options)
    statuses = [(case, verdicts[case].status) for case in sample.cases if verdicts[case].status not in LEFT_OUT]
    failures = [
        f"{client.name}: {case.name}: {status.value}" for case, status in statuses if status is not Status.PASSED
    ]
    for line in failures:
        print(line, file=sys.stderr)
    return bool(statuses) and not failures


def compare(client: Client, options: argparse.Namespace) -> Comparison:
    with drawn(client, options) as (sample, folder):
        stock = run_on(client, "stock", sample.cases, folder, options)
        cases = [case for case in sample.cases if stock[case].status not in LEFT_OUT]
        return Comparison(client, sample, stock, run_on(client, "rosehip", cases, folder, options))


def parse_options() -> argparse.Namespace:
    names = [client.name for client in CLIENTS]
    parser = argparse.ArgumentParser(prog="python3 -m clients", description="See docs/clients.md.")
    parser.add_argument("clients", nargs="*", help=f"any of: {' '.join(names)} (default: all)")
    parser.add_argument("--seed", type=int, default=1, help="chooses the sample (default: 1)")
    parser.add_argument("--size", type=int, default=1100, help="cases to draw for each client (default: 1100)")
    parser.add_argument("--keep-passes", action="store_true", help="do not repeat what an earlier build passed")
    parser.add_argument(
        "--alone", type=int, metavar="SECONDS", help="run on rosehip only, with this much CPU time for each case"
    )
    parser.add_argument("--check", action="store_true", help="with --alone: rosehip check must find nothing")
    options = parser.parse_args()
    if options.check and options.alone is None:
        parser.error("a check needs ALONE=SECONDS")
    if options.alone is not None and options.alone < 1:
        parser.error("a case needs at least 1 second")
    for name in options.clients:
        if name not in names:
            parser.error(f"{name!r} is not one of: {' '.join(names)}")
    if options.size < 1 or not 0 <= options.seed < 2**32:
        parser.error("the size must be at least 1, and the seed from 0 to 4294967295")
    return options


def main() -> int:
    options = parse_options()
    comparisons, errors = [], []
    for client in CLIENTS:
        if client.name in options.clients or not options.clients:
            try:
                if not options.alone:
                    comparisons.append(compare(client, options))
                elif not passes_alone(client, options):
                    errors.append(f"error: {client.name} does not pass")
            except (ClientError, OSError) as error:
                errors.append(f"error: {client.name} was not run: {error}")
    for line in [line for comparison in comparisons for line in comparison.failures()] + errors:
        print(line, file=sys.stderr)
    if comparisons:
        print(f"\n{table(comparisons)}\n\nThe programs' output is in build/clients.")
    return int(bool(errors) or not all(comparison.is_good for comparison in comparisons))


if __name__ == "__main__":
    # Unwinding ends the test program, which has a session of its own.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        print("\nStopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
