"""A bar chart of rosehip's cost as a share of AMD's, as SVG."""

from collections.abc import Sequence
from html import escape

from . import text
from .samples import CALLER, Run
from .targets import Comparison, Verdict, comparisons

# Told apart with any colour vision.
COLOURS = ("#0072b2", "#e69f00", "#009e73")
LEFT, TOP, SCALE, RIGHT = 320, 92, 440, 130
BAR, GAP = 10, 9


def label(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'


def bar(y: float, each: Comparison, colour: str, limit: float) -> list[str]:
    if not each.to_amd:
        return [label(LEFT + 4, y + BAR - 1, each.verdict.value, size=9)]
    length = max(min(each.to_amd.median, 1) * SCALE, 1)
    note = text.ratio(each.to_amd, with_range=False) + ("*" if each.judged != each.figure else "")
    if each.verdict != Verdict.MET:
        note += f" {each.verdict.value}"
    return [
        box(LEFT, y, length, BAR - 1, colour),
        label(LEFT + max(length, limit * SCALE) + 5, y + BAR - 2, note, size=9),
    ]


def draw(runs: Sequence[Run]) -> str:
    by_run = [{each.name: each for each in comparisons(run)} for run in runs]
    # The copies of every size would fill a chart of their own.
    limits = {name: each.target.times_amd for name, each in by_run[-1].items() if each.target and each.figure != CALLER}
    step = BAR * len(runs) + GAP
    width, bottom = LEFT + SCALE + RIGHT, TOP + step * len(limits)

    parts = [
        box(0, 0, width, bottom + 30, "white"),
        label(12, 24, "Host cost of rosehip as a share of AMD's library (shorter is better)", size=16),
        label(
            12,
            42,
            "On the software GPU, against Debian's builds. CPU time of all threads, unless a line says otherwise.",
        ),
        label(12, bottom + 18, "The black mark is the target. * Instructions of the caller. Bars are cut off at 1."),
    ]
    for index, (run, colour) in enumerate(zip(runs, COLOURS, strict=False)):
        parts += [box(12 + 70 * index, 55, BAR, BAR, colour), label(26 + 70 * index, 64, f"HIP {run.abi}")]
    for share in (0, 0.25, 0.5, 0.75, 1):
        x = LEFT + share * SCALE
        parts.append(box(x - 0.5, TOP - 6, 1, bottom - TOP, "#d9d9d9"))
        parts.append(label(x, TOP - 10, "1 = AMD" if share == 1 else f"{share:g}", "middle"))
    for row, (name, limit) in enumerate(limits.items()):
        y = TOP + row * step
        parts.append(label(LEFT - 8, y + (step - GAP) / 2 + 4, name, "end"))
        for index, (found, colour) in enumerate(zip(by_run, COLOURS, strict=False)):
            parts += bar(y + index * BAR, found[name], colour, limit) if name in found else []
        parts.append(box(LEFT + limit * SCALE - 0.75, y - 1, 1.5, step - GAP + 1, "black"))

    size = f'width="{width}" height="{bottom + 30}" viewBox="0 0 {width} {bottom + 30}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">', *parts, "</svg>\n"])
