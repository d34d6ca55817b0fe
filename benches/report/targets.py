"""What each line should reach, and whether it does."""

import re
from dataclasses import dataclass
from enum import Enum

from .samples import (
    ALL_THREADS,
    AMD,
    CALLER,
    CORE_SHARE,
    COUNTS,
    FLOOR,
    INSTRUCTIONS,
    OURS,
    PEAK_RSS,
    RSS_GROWTH,
    WALL,
    Ratio,
    Run,
)


@dataclass(frozen=True)
class Target:
    pattern: str
    # Either is enough.
    times_amd: float
    times_floor: float = 1.5
    figures: tuple[str, ...] = (ALL_THREADS,)
    # On these ABIs three threads of AMD's library and the software GPU spin at once, which two cores cannot time.
    by_instructions: tuple[int, ...] = ()


TARGETS = (
    Target("start to first kernel done$", 0.1, times_floor=1.2, figures=(WALL,)),
    Target("start to first kernel done$", 0.4, figures=(PEAK_RSS,)),
    Target("enqueue, (0 arguments|12 arguments|null stream)$", 0.1),
    Target("launch . synchronise", 0.33, figures=(ALL_THREADS, WALL), by_instructions=(6,)),
    Target("hipEventRecord|record . hipStreamWaitEvent|launch, record, wait, launch", 0.1),
    Target("hip(GetDevice|SetDevice|GetLastError|StreamQuery|EventQuery)", 0.25),
    Target("hipStreamCreate . Destroy$", 0.05, by_instructions=(5,)),
    Target("hipMem(cpy|set)Async, 4 KiB", 0.15),
    Target("hipMalloc . hipFree, 4 KiB", 0.2),
    Target("hipPointerGetAttributes, ", 0.5),
    Target("graph replay, chain of 1$", 0.1),
    Target("graph replay, (chain of 1000?$|fork and join)", 0.25),
    Target("graph (capture . instantiate, chain|update, one node)", 0.1),
    Target("hipMallocAsync . hipFreeAsync", 0.05, by_instructions=(5, 6, 7)),
    Target("copy, ", 1, figures=(CALLER,)),
)

# A line, another that rosehip's figure is compared with, the figure, and the most that the ratio should be.
RIVALRIES = (
    ("start to first kernel done, 1000 code objects", "start to first kernel done", WALL, 1.2),
    ("enqueue, 12 arguments, two threads", "enqueue, 12 arguments", ALL_THREADS, 1.2),
    ("enqueue, 12 arguments, traced", "enqueue, 12 arguments", ALL_THREADS, 2.5),
    ("graph replay, chain of 10", "no graph, 10 launches", ALL_THREADS, 1),
)

# The most that a figure should be, whatever AMD's is.
LIMITS = {CORE_SHARE: 0.05, RSS_GROWTH: 2**20}

# The most that a call should cost among many objects, as a multiple of its cost among few.
SCALING_LIMIT = 1.5
SCALING_LINE = re.compile(r"(.*), with (\d+) (\w+)")

# By how much a count may exceed AMD's, and why. A fence that hardware demands belongs here too.
ALLOWANCES = {
    ("waiting one second for a kernel", "interrupts"): (1, "a sleeping wait's interrupt"),
    ("graph update + replay, chain of 100", "system fences"): (1, "new arguments' acquire"),
}
# Counts are compared as they are printed, to two decimals.
COUNT_DECIMALS = 2


class Verdict(Enum):
    NO_TARGET = ""
    MET = "met"
    MET_BY_FLOOR = "met by floor"
    MISSED = "MISSED"
    NOT_MEASURED = "not measured"


def within(value: float | None, limit: float) -> Verdict:
    if value is None:
        return Verdict.NOT_MEASURED
    return Verdict.MET if value <= limit else Verdict.MISSED


@dataclass(frozen=True)
class Comparison:
    """One figure of a line, beside AMD's and the floor's."""

    line: str
    figure: str
    target: Target | None
    # The figure that the ratios are of.
    judged: str
    to_amd: Ratio | None
    to_floor: Ratio | None

    @property
    def name(self) -> str:
        return self.line if self.figure == ALL_THREADS else f"{self.line}: {self.figure}"

    @property
    def verdict(self) -> Verdict:
        if not self.target:
            return Verdict.NO_TARGET
        verdict = within(self.to_amd.median if self.to_amd else None, self.target.times_amd)
        if verdict != Verdict.MET and self.to_floor and self.to_floor.median <= self.target.times_floor:
            return Verdict.MET_BY_FLOOR
        if verdict == Verdict.MISSED and self.to_amd and self.to_amd.is_upper_bound:
            return Verdict.NOT_MEASURED
        return verdict


def comparisons(run: Run) -> list[Comparison]:
    found = []
    for line in run.lines(ALL_THREADS, WALL, INSTRUCTIONS):
        if SCALING_LINE.fullmatch(line):
            continue
        targets = {figure: each for each in TARGETS if re.match(each.pattern, line) for figure in each.figures}
        measured = [figure for figure in (ALL_THREADS, WALL, PEAK_RSS) if (line, figure, OURS) in run.samples]
        for figure in list(targets) or measured[:1] or [ALL_THREADS]:
            target = targets.get(figure)
            judged = INSTRUCTIONS if target and run.abi in target.by_instructions else figure
            to_amd, to_floor = run.ratio(line, judged, AMD), run.ratio(line, judged, FLOOR)
            found.append(Comparison(line, figure, target, judged, to_amd, to_floor))
    return found


def excess_counts(run: Run, line: str) -> list[str]:
    """The counts in which rosehip exceeds AMD's library."""
    excess = []
    for count in COUNTS:
        ours, theirs = run.value(line, count, OURS), run.value(line, count, AMD)
        allowance, _ = ALLOWANCES.get((line, count), (0, ""))
        if ours is None or theirs is None:
            continue
        if round(ours, COUNT_DECIMALS) > round(theirs + allowance, COUNT_DECIMALS):
            excess.append(count)
    return excess


@dataclass(frozen=True)
class Scaling:
    name: str
    among_few: float
    among_many: float
    ratio: float


def scalings(run: Run) -> list[Scaling]:
    sizes: dict[tuple[str, str], list[tuple[int, str]]] = {}
    for line in run.lines(ALL_THREADS):
        if parts := SCALING_LINE.fullmatch(line):
            sizes.setdefault((parts[1], parts[3]), []).append((int(parts[2]), line))
    found = []
    for (call, objects), lines in sizes.items():
        (few, small), (many, large) = min(lines), max(lines)
        ratio = run.quotient((large, ALL_THREADS, OURS), (small, ALL_THREADS, OURS))
        first, last = run.value(small, ALL_THREADS, OURS), run.value(large, ALL_THREADS, OURS)
        if few < many and ratio and first and last:
            below, above = (few, many) if call.endswith("per node") else (1, 1)
            name = f"{call}, {few:,} to {many:,} {objects}"
            found.append(Scaling(name, first / below, last / above, ratio.median * below / above))
    return found
