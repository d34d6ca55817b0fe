"""Figures and tables as Markdown."""

from collections.abc import Sequence

from .samples import CORE_SHARE, COUNTS, INSTRUCTIONS, INSTRUCTIONS_AT_LEAST, PEAK_RSS, RSS_GROWTH, Ratio, Run
from .targets import COUNT_DECIMALS

NOT_COUNTED = "?"


def quantity(value: float, figure: str) -> str:
    if figure in (PEAK_RSS, RSS_GROWTH):
        return f"{value / 2**20:.1f} MiB"
    if figure == CORE_SHARE:
        return f"{value:.1%}"
    if figure == INSTRUCTIONS:
        return f"{value:,.0f}"
    if figure in COUNTS:
        return f"{value:.{COUNT_DECIMALS}f}".rstrip("0").rstrip(".")
    for unit, size in (("ms", 1e6), ("µs", 1e3)):
        if value >= 10 * size:
            return f"{value / size:.1f} {unit}" if value < 100 * size else f"{value / size:.0f} {unit}"
    return f"{value:.1f} ns" if value < 100 else f"{value:.0f} ns"


def cell(run: Run, line: str, figure: str, contender: str) -> str:
    if (value := run.value(line, figure, contender)) is not None:
        return quantity(value, figure)
    if figure == INSTRUCTIONS and (least := run.value(line, INSTRUCTIONS_AT_LEAST, contender)):
        return ">" + quantity(least, figure)
    return ""


def cells(run: Run, line: str, figure: str, *contenders: str) -> str:
    """One figure of several contenders."""
    texts = [cell(run, line, figure, contender) for contender in contenders]
    return " / ".join(text or NOT_COUNTED for text in texts) if any(texts) else ""


def times(value: float) -> str:
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def ratio(value: Ratio | None, *, with_range: bool = True) -> str:
    if not value:
        return ""
    text = ("<" if value.is_upper_bound else "") + times(value.median)
    return (
        f"{text} ({times(value.lowest)}-{times(value.highest)})"
        if with_range and value.lowest < value.highest
        else text
    )


def table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Empty if there are no rows. Every column but the first is aligned to the right."""
    if not rows:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(heading, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(row: Sequence[str]) -> str:
        padded = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [heading, rule, *rows]))
