"""Puts the runs of all ABIs in docs/performance.md, and draws its chart."""

import re
from collections.abc import Sequence
from pathlib import Path

from . import chart, llama, tables, text
from .samples import AMD, CALLER, COUNTS, FLOOR, INSTRUCTIONS, OURS, BadRun, Run
from .targets import SCALING_LIMIT, Comparison, Verdict, comparisons, excess_counts, scalings, within

PAGE, CHART = Path("docs/performance.md"), Path("docs/performance.svg")


def marked(figure: str, verdict: Verdict) -> str:
    marks = {Verdict.MISSED: f"**{figure} missed**", Verdict.MET_BY_FLOOR: f"{figure} †", Verdict.NOT_MEASURED: "?"}
    return marks.get(verdict, figure)


def ratio_cell(each: Comparison | None) -> str:
    if not each:
        return ""
    return marked(text.ratio(each.to_amd) + (r"\*" if each.judged != each.figure else ""), each.verdict)


def abi_names(runs: Sequence[Run]) -> list[str]:
    return [f"HIP {run.abi}" for run in runs]


def costs(runs: Sequence[Run], *, of_copies: bool) -> str:
    by_run = [{each.name: each for each in comparisons(run)} for run in runs]
    last = runs[-1]
    rows = [
        [
            name,
            f"{each.target.times_amd:g}" if each.target else "",
            *(ratio_cell(found.get(name)) for found in by_run),
            *(text.cell(last, each.line, each.figure, contender) for contender in (OURS, AMD, FLOOR)),
            text.cells(last, each.line, CALLER, OURS, AMD),
            text.cells(last, each.line, INSTRUCTIONS, OURS, AMD),
        ]
        for name, each in by_run[-1].items()
        if (each.figure == CALLER) == of_copies
    ]
    heading = ["Line", "target", *abi_names(runs), f"rosehip, HIP {last.abi}", "AMD", "floor", "caller", "instructions"]
    columns = len(heading) - (3 if of_copies else 0)
    return text.table(heading[:columns], [row[:columns] for row in rows])


def limits(runs: Sequence[Run]) -> str:
    """The targets that are no share of AMD's figure."""
    rows: dict[tuple[str, str], dict[int, str]] = {}
    for run in runs:
        for each in tables.limited_figures(run):
            rows.setdefault((each.name, each.limit), {})[run.abi] = marked(each.ours, each.verdict)
        for scaling in scalings(run):
            figure = marked(text.times(scaling.ratio), within(scaling.ratio, SCALING_LIMIT))
            rows.setdefault((scaling.name, f"{SCALING_LIMIT:g}"), {})[run.abi] = figure
    cells = [[*key, *(figures.get(run.abi, "?") for run in runs)] for key, figures in rows.items()]
    return text.table(["rosehip alone", "target", *abi_names(runs)], cells)


def counts(runs: Sequence[Run]) -> str:
    last = runs[-1]
    lines = [line for line in tables.counted_lines(last) if not line.startswith("copy, ")]
    table = text.table([f"rosehip / AMD, HIP {last.abi}", *COUNTS], [[x, *tables.count_cells(last, x)] for x in lines])

    def excess(run: Run, line: str) -> str:
        return ", ".join(f"{count} {text.cells(run, line, count, OURS, AMD)}" for count in excess_counts(run, line))

    every_line = dict.fromkeys(line for run in runs for line in tables.counted_lines(run))
    misses = [row for line in every_line if any((row := [line, *(excess(run, line) for run in runs)])[1:])]
    if not misses:
        return f"{table}\n\nNo count of rosehip's exceeds AMD's on any ABI, the copies of every size included."
    return f"{table}\n\nThese exceed AMD's:\n\n{text.table(['rosehip / AMD', *abi_names(runs)], misses)}"


def write(runs: Sequence[Run]) -> None:
    """Takes one run of scripts/bench for each ABI, and that of scripts/bench-llama last."""
    *runs, llama_run = runs
    for run in runs:
        if run.fact("is whole") != "true":
            raise BadRun(f"the last run on HIP {run.abi} had ONLY or PASSES, and so lacks figures")
    sections = {
        "runs": "\n".join(f"- {run.heading}" for run in runs),
        "costs": costs(runs, of_copies=False),
        "limits": limits(runs),
        "counts": counts(runs),
        "copies": costs(runs, of_copies=True),
        "llama": llama.report(llama_run),
    }
    page = PAGE.read_text(encoding="utf-8")
    for name, content in sections.items():
        place = re.search(f"<!-- bench-docs: {name} -->\n(.*?)<!-- end -->", page, re.DOTALL)
        if not place:
            raise BadRun(f"{PAGE} has no place marked for '{name}'")
        page = f"{page[: place.start(1)]}\n{content}\n\n{page[place.end(1) :]}"
    CHART.write_text(chart.draw(runs), encoding="utf-8")
    PAGE.write_text(page, encoding="utf-8")
