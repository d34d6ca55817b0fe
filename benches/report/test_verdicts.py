"""Verdicts on made-up samples, whose ratios are plain to see."""

import tempfile
import unittest
from pathlib import Path

from .samples import ALL_THREADS, AMD, FLOOR, INSTRUCTIONS, INSTRUCTIONS_AT_LEAST, OURS, BadRun, Run
from .tables import count_cells
from .targets import Verdict, comparisons, excess_counts, scalings

LAUNCH = "enqueue, 0 arguments"
STREAM = "hipStreamCreate + Destroy"


def run_of(*samples: tuple[str, str, str, float | str], abi: int = 7) -> Run:
    rows = [("all", "run", "abi", abi), *samples]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples.tsv")
        path.write_text("".join("\t".join(map(str, (1, *row))) + "\n" for row in rows))
        return Run(path)


def verdict_of(run: Run) -> Verdict:
    (comparison,) = comparisons(run)
    return comparison.verdict


class Verdicts(unittest.TestCase):
    def test_a_line_holds_against_amd_or_its_floor(self) -> None:
        for ours, verdict in ((100, Verdict.MET), (150, Verdict.MET_BY_FLOOR), (151, Verdict.MISSED)):
            times = {OURS: ours, AMD: 1000, FLOOR: 100}
            run = run_of(*((contender, LAUNCH, ALL_THREADS, time) for contender, time in times.items()))
            self.assertEqual(verdict_of(run), verdict)

    def test_a_starred_line_is_judged_by_instructions_alone(self) -> None:
        times = (OURS, STREAM, ALL_THREADS, 1), (AMD, STREAM, ALL_THREADS, 1000)
        ours = (OURS, STREAM, INSTRUCTIONS, 100)
        self.assertEqual(verdict_of(run_of(*times, abi=7)), Verdict.MET)
        self.assertEqual(verdict_of(run_of(*times, abi=5)), Verdict.NOT_MEASURED)
        for figure, theirs, verdict in (
            (INSTRUCTIONS, 1000, Verdict.MISSED),
            (INSTRUCTIONS_AT_LEAST, 1000, Verdict.NOT_MEASURED),
            (INSTRUCTIONS_AT_LEAST, 2000, Verdict.MET),
        ):
            self.assertEqual(verdict_of(run_of(*times, ours, (AMD, STREAM, figure, theirs), abi=5)), verdict)

    def test_only_a_sleeping_wait_may_have_one_interrupt_more(self) -> None:
        wait = "waiting one second for a kernel"
        for line, ours, excess in ((wait, 1, []), (wait, 2, ["interrupts"]), (LAUNCH, 1, ["interrupts"])):
            run = run_of((OURS, line, "interrupts", ours), (AMD, line, "interrupts", 0))
            self.assertEqual(excess_counts(run, line), excess)

    def test_what_was_not_counted_is_not_zero(self) -> None:
        run = run_of((OURS, LAUNCH, "packets", 1), (OURS, LAUNCH, "barriers", 0), (AMD, LAUNCH, "barriers", 10))
        self.assertEqual(count_cells(run, LAUNCH)[:3], ["1 / ?", "0 / 10", "?"])

    def test_scaling_is_per_node_where_the_line_says_so(self) -> None:
        for call, ratio in (("replay, per node", 2), ("update", 200)):
            few, many = f"{call}, with 10 nodes", f"{call}, with 1000 nodes"
            (scaling,) = scalings(run_of((OURS, few, ALL_THREADS, 50), (OURS, many, ALL_THREADS, 10_000)))
            self.assertEqual(scaling.ratio, ratio)

    def test_one_library_is_not_compared_with_itself(self) -> None:
        with self.assertRaisesRegex(BadRun, "both sides"):
            run_of((OURS, "run", "library", "a.so"), (AMD, "run", "library", "a.so"), (OURS, LAUNCH, ALL_THREADS, 1))
