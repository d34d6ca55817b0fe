"""llama.cpp with a whole model, as examples/llama runs it. Both libraries must give the same answers."""

import re
from collections.abc import Sequence
from pathlib import Path

from .client import CHECKOUT, Case, ExampleClient, Sample, Status, Verdict, output_of

EXAMPLE = CHECKOUT / "examples/llama"
PACKAGES = (EXAMPLE / "packages").read_text().split()
PROMPTS = ["What is the capital of France?", "Write a poem about a rose."]
# Puts a whole run on one line.
SCRIPT = """output=$("$0" "$1" 2>&1); echo "$? <$1> ${output@Q}" """


class Llama(ExampleClient):
    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        output_of([str(EXAMPLE / "get-model")])
        return Sample(len(PROMPTS), len(PROMPTS), [Case(prompt, prompt) for prompt in PROMPTS[:size]])

    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        return ["bash", "-c", SCRIPT, str(EXAMPLE / "run"), program]

    def verdict(self, line: str) -> Verdict | None:
        if not (found := re.match(r"(\d+) <(.*?)> (.*)", line)):
            return None
        status, prompt, output = found.groups()
        # ggml drops a graph after ten seconds without use, so the count varies.
        answer, graph_reports = re.subn(r", [1-9]\d* times as a graph", "", output)
        return Verdict(prompt, Status.PASSED if status == "0" and graph_reports else Status.FAILED, answer)
