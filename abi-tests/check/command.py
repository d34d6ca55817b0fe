"""Usage: command.py ROSEHIP PROGRAM

Tests what `rosehip check` does around its findings. PROGRAM has the cases of this folder.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROSEHIP, PROGRAM = sys.argv[1:3]
RACE = ["--", PROGRAM, "streams.columns_share_a_byte"]


def check(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "TEST_FIXED": "0"}
    return subprocess.run([ROSEHIP, "check", *arguments], env=environment, capture_output=True, text=True, check=False)


class Command(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name) / "file"

    def test_the_text_names_both_sides_and_the_allocation(self) -> None:
        result = check(*RACE)
        self.assertEqual((result.returncode, result.stdout), (1, f"{RACE[-1]}: passed\n"))
        side = (
            r"  written by a fill\n  submitted to stream \d at\n +\S+streams.hip:\d+ in streams::columns.*\n( {6}.*\n)+"
        )
        self.assertRegex(
            result.stderr,
            rf"^stream-race: .* offset 8\n{side}{side}  64 bytes of device memory at 0x\w+, allocated at\n"
            r"( {6}.*\n)+\nrosehip: 1 finding\n$",
        )

    def test_equal_findings_of_crashed_children_are_folded(self) -> None:
        twice = 'ulimit -c 0; echo noise; "$0" "$1"; "$0" "$1"; exit 7'
        result = check("--json", "--", "sh", "-c", twice, PROGRAM, "host.drops_three_errors_and_aborts")
        report = json.loads(result.stdout)
        self.assertEqual([(it["kind"], it["count"]) for it in report["findings"]], [("unread-error", 6)])
        self.assertEqual((result.returncode, report["processes"], report["program_status"]), (1, 2, 7))
        self.assertIn("noise", result.stderr)

    def test_a_report_can_go_to_a_file(self) -> None:
        result = check("--json", "--output", self.file, *RACE)
        self.assertEqual((result.returncode, result.stderr), (1, "rosehip: 1 finding\n"))
        self.assertEqual(json.loads(self.file.read_text())["findings"][0]["allocation"]["size"], 64)

    def test_an_earlier_report_stays_if_the_program_cannot_run(self) -> None:
        self.file.write_text("earlier")
        self.assertEqual(check("--output", self.file, "--", self.file.with_name("absent")).returncode, 127)
        self.assertEqual(self.file.read_text(), "earlier")

    def test_lost_findings_fail_the_command(self) -> None:
        result = check("--", PROGRAM, "host.fails_with_no_descriptor_left")
        self.assertEqual(result.returncode, 125)
        self.assertIn("the report is incomplete", result.stderr)

    def test_a_rule_suppresses_only_what_it_names(self) -> None:
        for rule, status in [("stream-race:columns_*_byte", 0), ("leak:*", 1), ("*:two_kernels", 1)]:
            self.file.write_text(f"# a comment\n\n{rule}\n")
            result = check("--suppressions", self.file, *RACE)
            self.assertEqual((result.returncode, "1 suppressed" in result.stderr), (status, status == 0))

    def test_only_chosen_checks_are_made(self) -> None:
        self.assertEqual(check("--checks", "memory,errors", *RACE).returncode, 0)
        self.assertEqual(check("--", PROGRAM, "host.leaks").returncode, 0)

    def test_a_graphs_finding_is_the_same_without_the_check_of_races(self) -> None:
        case = ["--json", "--", PROGRAM, "bounds.second_node_overruns"]
        (full,) = json.loads(check(*case).stdout)["findings"]
        (alone,) = json.loads(check("--checks", "memory", *case).stdout)["findings"]
        self.assertEqual((alone["kind"], alone["actions"]), (full["kind"], full["actions"]))

    def test_a_runtime_under_another_name_gives_the_same_finding(self) -> None:
        soname = re.findall(rb"libamdhip64\.so\.\d", Path(PROGRAM).read_bytes())[0].decode()
        shutil.copy(Path(ROSEHIP).parents[1] / "lib" / soname, self.file)
        preloaded = 'LD_PRELOAD="$LD_PRELOAD $0" exec "$@"'
        case = [PROGRAM, "host.registered_buffer_deleted"]
        (usual,) = json.loads(check("--json", "--", *case).stdout)["findings"]
        report = json.loads(check("--json", "--", "sh", "-c", preloaded, self.file, *case).stdout)
        self.assertEqual([it["actions"] for it in report["findings"]], [usual["actions"]])
        self.assertEqual((usual["kind"], report["program_status"]), ("host-buffer-in-use", 0))

    def test_without_findings_the_status_is_the_programs(self) -> None:
        result = check("--", "sh", "-c", "exit 3")
        self.assertEqual(result.returncode, 3)
        self.assertIn("nothing was checked", result.stderr)
        self.assertEqual(check("--", self.file).returncode, 127)

    def test_bad_options_are_refused_before_the_program_runs(self) -> None:
        self.file.write_text("leak:a\nleek:b\n")
        for options, complaint in [
            (["--suppressions", str(self.file)], 'file:2: "leek" is not one of'),
            (["--output", str(self.file / "below")], "cannot write"),
            (["--gpu", "real"], "only the software GPU"),
            (["--runtime", "stock"], "only rosehip's own runtime"),
            (["--no-exec"], "kernels have to run"),
        ]:
            result = check(*options, "--", "echo", "ran")
            self.assertEqual((result.returncode, result.stdout), (125, ""))
            self.assertIn(complaint, result.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
