"""The comparison of the two libraries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .client import Case, Client, Sample, Status, Verdict

# Below this, the software GPU is at fault.
LEAST_PASS_RATE = 0.99
LEFT_OUT = (Status.SKIPPED, Status.OVER_TIME)


@dataclass
class Comparison:
    client: Client
    sample: Sample
    stock: Mapping[Case, Verdict]
    rosehip: Mapping[Case, Verdict]

    def on_stock(self, *statuses: Status) -> list[Case]:
        return [case for case in self.sample.cases if self.stock[case].status in statuses]

    @property
    def run(self) -> list[Case]:
        return self.on_stock(Status.PASSED, Status.FAILED, Status.CRASHED)

    @property
    def faults(self) -> list[Case]:
        """The cases that pass on AMD's library, but fail or give another answer on rosehip."""
        return [case for case in self.on_stock(Status.PASSED) if self.rosehip[case] != self.stock[case]]

    @property
    def is_good(self) -> bool:
        return not self.faults and len(self.on_stock(Status.PASSED)) >= max(1, LEAST_PASS_RATE * len(self.run))

    def failures(self) -> list[str]:
        lines = []
        for case in self.on_stock(Status.FAILED, Status.CRASHED) + self.faults:
            stock, ours = self.stock[case].status, self.rosehip[case].status
            on_rosehip = "gave another answer" if ours is stock is Status.PASSED else ours.value
            lines.append(f"{self.client.name}: {case.name}: {stock.value} on AMD's library, {on_rosehip} on rosehip")
        return lines

    def row(self) -> dict[str, str]:
        passes = len(self.on_stock(Status.PASSED))
        counts = {
            "cases": self.sample.total,
            "eligible": self.sample.eligible,
            "drawn": len(self.sample.cases),
            "skip": len(self.on_stock(Status.SKIPPED)),
            "over time": len(self.on_stock(Status.OVER_TIME)),
            "run": len(self.run),
            "AMD passes": passes,
            "rosehip passes, of those": passes - len(self.faults),
        }
        client = self.client
        names = {"client": client.name, "version": client.version, "ABI": str(client.abi), "GPU": client.gpu}
        return names | {heading: f"{count:,}" for heading, count in counts.items()}


def table(comparisons: Sequence[Comparison]) -> str:
    """Markdown, which also reads well in a terminal."""
    rows = [comparison.row() for comparison in comparisons]
    columns = []
    for heading in rows[0]:
        cells = [heading, *(row[heading] for row in rows)]
        width = max(map(len, cells))
        is_count = heading not in ("client", "version", "ABI", "GPU")
        padded = [cell.rjust(width) if is_count else cell.ljust(width) for cell in cells]
        columns.append([padded[0], "-" * (width - 1) + (":" if is_count else "-"), *padded[1:]])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
