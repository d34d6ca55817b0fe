"""What the runner needs to know of a client."""

import enum
import functools
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
CHECKED = "checked"


class ClientError(Exception):
    """A client could not be installed or listed."""


class Case(NamedTuple):
    program: str
    """Cases can share a process only if this is the same."""
    name: str


class Status(str, enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    CRASHED = "crashed"
    OVER_TIME = "over time"
    REPORTED = "in a process with findings"


class Verdict(NamedTuple):
    name: str
    status: Status
    answer: str = ""
    """What must be the same on both libraries, for a case that cannot judge itself."""


@dataclass
class Sample:
    total: int
    """How many cases the client has."""
    eligible: int
    """How many of them the sample was drawn from."""
    cases: list[Case]
    """Those of one program are in the order in which it runs them."""


@dataclass
class Client(ABC):
    name: str
    abi: int
    gpu: str
    packages: Sequence[str]
    """The Debian packages to install. The first gives the version."""
    seconds: float = 10
    """How much CPU time a case may take on AMD's library."""

    @abstractmethod
    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        """Draws the cases. `folder` is for files that they need."""

    @abstractmethod
    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        """The command that runs these cases."""

    @abstractmethod
    def verdict(self, line: str) -> Verdict | None:
        """What a line of that command's output says of a case."""

    @functools.cached_property
    def root(self) -> Path:
        """The client's Debian system, which is installed at first use."""
        system = type(self).__name__.lower()
        return Path(output_of([str(CHECKOUT / "scripts/clients-root"), system, str(self.abi), *self.packages]).strip())

    @property
    def version(self) -> str:
        versions = dict(line.split("=") for line in (self.root / "packages").read_text().split())
        debian = versions[self.packages[0].split("/")[0]]
        return debian.split(":")[-1].split("-")[0].split("+")[0]

    @property
    def files(self) -> list[Path]:
        """Those that say what the cases do."""
        return [self.root / "packages"]

    def on(self, runtime: str, command: Sequence[str]) -> list[str]:
        """Wraps a command so that it runs in the client's system, on that library and the software GPU.

        The library `CHECKED` is rosehip under `rosehip check`.
        """
        enter = [str(CHECKOUT / "scripts/with-abi"), "--root", str(self.root)]
        action = ["check"] if runtime == CHECKED else ["run", "--runtime", runtime]
        rosehip = [str(CHECKOUT / "build/bin/rosehip"), *action, "--gpu", self.gpu]
        return [*enter, *rosehip, "--", "stdbuf", "--output=L", *command]

    def ask(self, command: Sequence[str]) -> str:
        """What a command prints on AMD's library."""
        return output_of(self.on("stock", command), quiet=True)


class ExampleClient(Client):
    """One whose command is a script of examples/, which enters its system itself."""

    def on(self, runtime: str, command: Sequence[str]) -> list[str]:
        if runtime == CHECKED:
            raise ClientError("its script starts rosehip itself, so it cannot be checked")
        return ["env", f"ROSEHIP_RUNTIME={runtime}", f"ROSEHIP_GPU={self.gpu}", *command]


def output_of(command: Sequence[str], quiet: bool = False) -> str:
    """With `quiet`, the command's messages are shown only if it fails."""
    messages = subprocess.PIPE if quiet else None
    done = subprocess.run(command, check=False, stdout=subprocess.PIPE, stderr=messages, text=True, errors="replace")
    if done.returncode:
        raise ClientError(f"{' '.join(command)} ended with status {done.returncode}\n{(done.stderr or '')[-2000:]}")
    return done.stdout
