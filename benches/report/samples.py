"""The rows that one run of the benchmark wrote."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median

OURS, AMD, FLOOR = "rosehip", "stock", "floor"

ALL_THREADS, CALLER, WALL = "all threads", "caller", "wall"
PEAK_RSS, RSS_GROWTH, CORE_SHARE = "peak RSS", "RSS growth", "share of a core"
INSTRUCTIONS, INSTRUCTIONS_AT_LEAST = "instructions", "instructions at least"
COUNTS = ("packets", "barriers", "system fences", "signals", "doorbells", "read-backs", "interrupts", "ioctls")

# Line, figure and contender.
Key = tuple[str, str, str]


class BadRun(Exception):
    """The samples cannot be reported."""


@dataclass(frozen=True)
class Ratio:
    median: float
    lowest: float
    highest: float
    is_upper_bound: bool = False


class Run:
    def __init__(self, path: Path) -> None:
        # Each by round.
        self.samples: dict[Key, dict[int, float]] = {}
        self.facts: dict[tuple[str, str], str] = {}
        for row in path.read_text().splitlines():
            try:
                round_number, contender, line, figure, value = row.split("\t")
                if line == "run":
                    self.facts[figure, contender] = value
                else:
                    self.samples.setdefault((line, figure, contender), {})[int(round_number)] = float(value)
            except ValueError:
                raise BadRun(f"{path} has a row that is no sample: {row!r}") from None
        if not self.samples:
            raise BadRun("no line matches ONLY")
        library = self.facts.get(("library", OURS))
        if library and library == self.facts.get(("library", AMD)):
            raise BadRun(f"both sides ran on {library}")

    def fact(self, name: str) -> str:
        if (name, "all") not in self.facts:
            raise BadRun("the run did not finish")
        return self.facts[name, "all"]

    @property
    def heading(self) -> str:
        return self.fact("heading")

    @property
    def abi(self) -> int:
        return int(self.fact("abi"))

    def lines(self, *figures: str) -> list[str]:
        """Those that have any of the figures for rosehip, in the order of measurement."""
        found = (line for line, figure, contender in self.samples if contender == OURS and figure in figures)
        return list(dict.fromkeys(found))

    def value(self, line: str, figure: str, contender: str) -> float | None:
        rounds = self.samples.get((line, figure, contender))
        return median(rounds.values()) if rounds else None

    def quotient(self, above: Key, below: Key) -> Ratio | None:
        """Taken within each round, so that a slow spell of the machine weighs on both sides."""
        divisors = self.samples.get(below, {})
        ratios = [value / divisors[each] for each, value in self.samples.get(above, {}).items() if divisors.get(each)]
        return Ratio(median(ratios), min(ratios), max(ratios)) if ratios else None

    def ratio(self, line: str, figure: str, rival: str) -> Ratio | None:
        """Of rosehip's figure to the rival's."""
        ours = (line, figure, OURS)
        if figure == INSTRUCTIONS and (bound := self.quotient(ours, (line, INSTRUCTIONS_AT_LEAST, rival))):
            return Ratio(bound.median, bound.lowest, bound.highest, is_upper_bound=True)
        return self.quotient(ours, (line, figure, rival))
