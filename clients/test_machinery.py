"""Tests of the runner, the samples and the verdicts, with a shell script as the client."""

import io
import tempfile
import unittest
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from .client import Case, Sample, Status, Verdict
from .report import Comparison
from .results import Results
from .rocfft import RocFft
from .runner import run_cases
from .sampling import draw

CLIENT = RocFft("fake", 6, "gfx90a", [])
PROGRAM = """
for name; do
    case $name in
    crash) kill -SEGV $$ ;;
    quit) exit 0 ;;
    spin) while :; do :; done ;;
    sleep) sleep 1000 ;;
    fail) echo "[  FAILED  ] $name, where GetParam() = {"; trap 'exit 1' EXIT; continue ;;
    finding) trap 'echo "rosehip: 1 finding"; exit 1' EXIT ;;
    crash_at_exit) trap 'kill -ABRT $$' EXIT ;;
    esac
    echo "[       OK ] $name (0 ms)"
done
"""


def statuses(*names: str, seconds: float = 60) -> list[str]:
    def command(batch: Sequence[str]) -> list[str]:
        return ["bash", "-c", PROGRAM, "fake", *batch]

    verdicts = run_cases(names, command, CLIENT.verdict, seconds, io.StringIO(), start_seconds=0)
    last = {verdict.name: verdict.status.value for verdict in verdicts}
    return [last[name] for name in names]


class Runner(unittest.TestCase):
    def test_goes_on_after_a_case_that_ends_the_program(self) -> None:
        expected = ["passed", "crashed", "passed", "crashed", "failed", "passed"]
        self.assertEqual(statuses("a", "crash", "b", "quit", "fail", "c"), expected)

    def test_goes_on_after_a_case_that_never_ends(self) -> None:
        self.assertEqual(statuses("spin", "sleep", "a", seconds=0.2), ["over time", "over time", "passed"])

    def test_counts_a_crash_at_exit(self) -> None:
        self.assertEqual(statuses("a", "crash_at_exit"), ["passed", "crashed"])

    def test_counts_findings_against_all_cases_of_their_process(self) -> None:
        reported = Status.REPORTED.value
        self.assertEqual(statuses("a", "finding"), [reported] * 2)
        self.assertEqual(statuses("finding", "spin", "a", seconds=0.2), [reported, reported, "passed"])


class Samples(unittest.TestCase):
    items = tuple((group, number) for group, size in {"a": 900, "b": 100, "c": 1}.items() for number in range(size))

    def drawn(self, seed: int, size: int) -> list[tuple[str, int]]:
        return draw(self.items, lambda item: item[0], seed, size)

    def test_groups_count_by_the_root_of_their_size(self) -> None:
        self.assertEqual(Counter(group for group, _ in self.drawn(1, 41)), {"a": 30, "b": 10, "c": 1})

    def test_a_larger_sample_extends_a_smaller_one_of_its_seed(self) -> None:
        self.assertEqual(self.drawn(1, 200)[:50], self.drawn(1, 50))
        self.assertNotEqual(self.drawn(2, 50), self.drawn(1, 50))


class Verdicts(unittest.TestCase):
    def test_another_build_keeps_only_passes_and_only_on_request(self) -> None:
        good, bad = Case("p", "good"), Case("p", "bad")
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "results")
            file.write_text('["old", "p", "interrup')
            results = Results(file, "old", keep_passes=False)
            results.add(good, Verdict("good", Status.PASSED))
            results.add(bad, Verdict("bad", Status.PASSED))
            results.add(bad, Verdict("bad", Status.CRASHED))
            self.assertEqual(Results(file, "old", keep_passes=False).verdicts, results.verdicts)
            self.assertEqual(Results(file, "new", keep_passes=False).verdicts, {})
            self.assertEqual(list(Results(file, "new", keep_passes=True).verdicts), [good])

    def test_only_the_same_pass_on_both_libraries_is_good(self) -> None:
        def is_good(stock: Verdict, rosehip: Verdict) -> bool:
            case = Case("p", "a")
            return Comparison(CLIENT, Sample(1, 1, [case]), {case: stock}, {case: rosehip}).is_good

        passed = Verdict("a", Status.PASSED, "Paris")
        self.assertTrue(is_good(passed, passed))
        self.assertFalse(is_good(passed, Verdict("a", Status.PASSED, "Rome")))
        for status in set(Status) - {Status.PASSED}:
            self.assertFalse(is_good(passed, Verdict("a", status, "Paris")))
            self.assertFalse(is_good(Verdict("a", status), passed))
