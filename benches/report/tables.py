"""The tables of one run."""

from typing import NamedTuple

from . import text
from .samples import ALL_THREADS, AMD, CALLER, COUNTS, FLOOR, INSTRUCTIONS, OURS, Run
from .targets import (
    LIMITS,
    RIVALRIES,
    SCALING_LIMIT,
    SCALING_LINE,
    Comparison,
    Verdict,
    comparisons,
    excess_counts,
    scalings,
    within,
)


def costs(run: Run) -> str:
    def row(each: Comparison) -> list[str]:
        star = "*" if each.judged != each.figure else ""
        return [
            each.name,
            *(text.cell(run, each.line, each.figure, contender) for contender in (OURS, AMD, FLOOR)),
            text.ratio(each.to_amd) + star,
            text.ratio(each.to_floor, with_range=False) + (star if each.to_floor else ""),
            f"{each.target.times_amd:g} {each.verdict.value}" if each.target else "",
            text.cells(run, each.line, CALLER, OURS, AMD),
            text.cells(run, each.line, INSTRUCTIONS, OURS, AMD),
            text.cell(run, each.line, INSTRUCTIONS, FLOOR),
        ]

    heading = ["CPU time of all threads", "rosehip", "AMD", "floor", "/ AMD", "/ floor", "target"]
    heading += ["caller, ours / AMD", "instructions, ours / AMD", "floor's"]
    return text.table(heading, [row(each) for each in comparisons(run)])


class Limited(NamedTuple):
    """A figure whose target is no share of AMD's."""

    name: str
    ours: str
    theirs: str
    limit: str
    verdict: Verdict


def limited_figures(run: Run) -> list[Limited]:
    rows = []
    for line, other, figure, limit in RIVALRIES:
        ours, theirs = (run.quotient((line, figure, each), (other, figure, each)) for each in (OURS, AMD))
        if ours:
            name = f"({line}) / ({other})"
            rows.append(Limited(name, text.ratio(ours), text.ratio(theirs), f"{limit:g}", within(ours.median, limit)))
    for figure, limit in LIMITS.items():
        for line in run.lines(figure):
            first, second = (text.cell(run, line, figure, each) for each in (OURS, AMD))
            verdict = within(run.value(line, figure, OURS), limit)
            rows.append(Limited(f"{line}: {figure}", first, second, text.quantity(limit, figure), verdict))
    return rows


def limits(run: Run) -> str:
    rows = [[each.name, each.ours, each.theirs, f"{each.limit} {each.verdict.value}"] for each in limited_figures(run)]
    return text.table(["Other targets", "rosehip", "AMD", "target"], rows)


def scaling(run: Run) -> str:
    rows = [
        [
            each.name,
            text.quantity(each.among_few, ALL_THREADS),
            text.quantity(each.among_many, ALL_THREADS),
            text.times(each.ratio),
            f"{SCALING_LIMIT} {within(each.ratio, SCALING_LIMIT).value}",
        ]
        for each in scalings(run)
    ]
    return text.table(["Scaling of rosehip", "few", "many", "ratio", "target"], rows)


def counted_lines(run: Run) -> list[str]:
    """Those for which either library counts anything."""
    return [
        line
        for line in run.lines(*COUNTS)
        if not SCALING_LINE.fullmatch(line)
        and any(text.cell(run, line, count, each) not in ("", "0") for count in COUNTS for each in (OURS, AMD))
    ]


def count_cells(run: Run, line: str) -> list[str]:
    return [text.cells(run, line, count, OURS, AMD) or text.NOT_COUNTED for count in COUNTS]


def counts(run: Run) -> str:
    def verdict(line: str) -> str:
        excess = excess_counts(run, line)
        return f"{Verdict.MISSED.value}: {', '.join(excess)}" if excess else Verdict.MET.value

    rows = [[line, *count_cells(run, line), verdict(line)] for line in counted_lines(run)]
    return text.table(["Counts per call, rosehip / AMD", *COUNTS, "at most AMD's"], rows)


def report(run: Run) -> str:
    tables = "\n\n".join(filter(None, [costs(run), limits(run), scaling(run), counts(run)]))
    notes = f"* of instructions. {text.NOT_COUNTED} is not counted, and has no part in a verdict."
    if not run.lines(*COUNTS):
        notes += " Only the software GPU counts packets and the like."
    return f"{run.heading}\n\n{tables}\n\n{notes}"
