"""Usage: tracing.py ROSEHIP CASE, in the folder that has the program of scenes.hip.

CMake finds each `def case_NAME`, and takes its comment as labels.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from timeline import Timeline

FAILED = 125


@dataclass
class Tracing:
    rosehip: str
    folder: Path
    # With one, the command leads a session of its own there.
    terminal: int | None = None

    @property
    def file(self) -> Path:
        return self.folder / "trace.json"

    def start(self, scene: str, **settings: str) -> "subprocess.Popen[str]":
        command = [] if self.terminal is None else ["setsid", "--ctty"]
        command += [self.rosehip, "trace", "-o", str(self.file), "--", "./scenes", f"scenes.{scene}"]
        environment = os.environ | {"ROSEHIP_RUNTIME": "", "TMPDIR": str(self.folder)} | settings
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=environment, stdin=self.terminal, stdout=pipe, stderr=pipe, text=True)

    def finish(self, process: "subprocess.Popen[str]", status: int) -> Timeline:
        self.output, self.errors = process.communicate()
        print(self.output, self.errors)
        assert process.returncode == status, f"the status is {process.returncode}"
        assert list(self.folder.iterdir()) == [self.file], "temporary files are left"
        return Timeline(self.file)

    def run(self, scene: str, status: int = 0, **settings: str) -> Timeline:
        return self.finish(self.start(scene, **settings), status)


def same(actual: object, expected: object) -> None:
    assert actual == expected, f"{actual!r} is not {expected!r}"


def work_of(timeline: Timeline) -> list[list[str]]:
    return [stream.names for stream in timeline.streams]


def case_streams_threads_and_arrows(tracing: Tracing) -> None:  # sample
    timeline = tracing.run("streams")
    templated = "void templated<Box<Box<int, 1>, 2> >(Box<Box<int, 1>, 2>)"
    quoted = 'say "hi" <b>&'
    same(work_of(timeline), [["first"], ["copy, host to device", templated, "fill"], [quoted]])
    null, one, other = timeline.streams
    same(null.name, "GPU 0, null stream")
    same([each.size for each in one.slices], [3 << 20, None, 100])

    main, thread = sorted(timeline.threads, key=lambda track: track.slices[0].begin)
    same((thread.name, thread.names), ('a"\\<\n\ufffd', ["hipLaunchKernel"]))
    enqueued = ["hipMemcpyAsync", "hipLaunchKernel", "hipMemsetAsync", "hipLaunchKernel"]
    same(main.names, ["hipMalloc", "hipStreamCreate", "hipStreamCreate", *enqueued, "hipDeviceSynchronize"])
    same([each.cause for each in one.slices + null.slices + other.slices], main.slices[3:7] + thread.slices)

    # The device's clock is converted by a ratio that ROCr estimates.
    waited, finished = main.slices[-1].end, null.slices[0].end
    assert waited and finished and finished <= waited + 2_000_000
    for count, name in (3, "hipLaunchKernel"), (1, templated), (1, quoted), (1, "fill"):
        assert re.search(rf"s +{count} .*s  {re.escape(name)}\n", tracing.errors), f"no row for {name}"


def case_graph_launch_has_an_arrow_to_each_kernel(tracing: Tracing) -> None:
    (stream,) = tracing.run("graph").streams
    causes = [(each.name, each.cause and each.cause.name) for each in stream.slices]
    same(causes, [("first", "hipGraphLaunch"), ("second", "hipGraphLaunch")])


def case_each_of_many_launches_has_its_kernel(tracing: Tracing) -> None:
    timeline = tracing.run("many_launches")
    assert work_of(timeline) == [["first", "second"] * 5000]
    assert [each.cause for each in timeline.streams[0].slices] == timeline.threads[0].slices[1:-2]


def case_exit_delivers_finished_work(tracing: Tracing) -> None:
    same(work_of(tracing.run("exit_without_waiting")), [["first"]])


def case_survives_sigkill_inside_a_call(tracing: Tracing) -> None:
    timeline = tracing.run("killed_in_a_call", 128 + signal.SIGKILL)
    same(work_of(timeline), [["first"]])
    last = timeline.threads[0].slices[-1]
    same((last.name, last.end), ("hipGetDeviceCount", None))
    assert "did not return from hipGetDeviceCount" in tracing.errors


def case_survives_a_gpu_fault(tracing: Tracing) -> None:  # faults
    timeline = tracing.run("gpu_fault", 128 + signal.SIGABRT, ROSEHIP_ON_FAULT="abort")
    same(work_of(timeline), [["first"]])


def start_waiting(tracing: Tracing) -> "subprocess.Popen[str]":
    process = tracing.start("wait_for_a_signal")
    assert process.stdout and process.stdout.readline() == "ready\n"
    return process


def case_signal_to_the_command_ends_only_the_program(tracing: Tracing) -> None:
    for number in signal.SIGTERM, signal.SIGHUP:
        process = start_waiting(tracing)
        process.send_signal(number)
        same(work_of(tracing.finish(process, 128 + number)), [["first"]])


def case_hang_up_of_the_terminal_reaches_the_program(tracing: Tracing) -> None:
    window, tracing.terminal = os.openpty()
    process = start_waiting(tracing)
    os.close(window)
    same(work_of(tracing.finish(process, 128 + signal.SIGHUP)), [["first"]])


def case_follows_fork_and_exec(tracing: Tracing) -> None:
    timeline = tracing.run("family")
    same(work_of(timeline), [["first"], ["second"], ["first", "second"]])
    parent, child, successor = (stream.process for stream in timeline.streams)
    assert parent == successor != child
    same(timeline.threads[1].names, ["hipLaunchKernel", "hipDeviceSynchronize"])


def case_short_threads_share_a_log(tracing: Tracing) -> None:
    timeline = tracing.run("short_threads")
    same(tracing.output.count(".log"), 1)
    same([thread.names for thread in timeline.threads], [["hipRuntimeGetVersion"] * 2] * 300)


def case_no_room_for_records_spares_the_program(tracing: Tracing) -> None:
    same(work_of(tracing.run("no_room", FAILED)), [["first"]])
    assert "finished" in tracing.output
    assert re.search("is incomplete: .* could not write its records: File too large", tracing.errors)


def case_the_programs_own_tracer_wins(tracing: Tracing) -> None:
    same(work_of(tracing.run("own_tracer", FAILED)), [["first"]])
    assert "heard 1" in tracing.output
    assert "a tracer of its own" in tracing.errors


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        globals()[f"case_{sys.argv[2]}"](Tracing(sys.argv[1], Path(scratch)))
