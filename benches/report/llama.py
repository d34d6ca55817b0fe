"""The table of scripts/bench-llama."""

from statistics import median

from . import text
from .samples import ALL_THREADS, AMD, OURS, BadRun, Run

IN_RUNTIME, WAITING = "in the runtime", "waiting"


def report(run: Run) -> str:
    rows = []
    for line in run.lines(ALL_THREADS):
        for contender, name in ((OURS, "rosehip"), (AMD, "AMD")):
            # Where it finds no GPU, llama.cpp uses the CPU.
            if not run.value(line, "packets", contender):
                raise BadRun(f"{line} gave the GPU no work on {name}")
            total, in_runtime, waiting = (
                median(run.samples[line, figure, contender].values()) for figure in (ALL_THREADS, IN_RUNTIME, WAITING)
            )
            rows.append(
                [
                    f"{line}, {name}",
                    text.cell(run, line, ALL_THREADS, contender),
                    text.ratio(run.ratio(line, ALL_THREADS, AMD)) if contender == OURS else "",
                    text.cell(run, line, IN_RUNTIME, contender),
                    f"{in_runtime / total:.0%}",
                    text.cell(run, line, WAITING, contender),
                    f"{(in_runtime - waiting) / (total - waiting):.0%}",
                    text.cell(run, line, "packets", contender),
                ]
            )
    heading = [
        "Per token",
        "CPU time",
        "/ AMD",
        "in the runtime",
        "share",
        "waiting",
        "share without waiting",
        "packets",
    ]
    return f"{run.heading}\n\n{text.table(heading, rows)}"
