"""Clients whose tests use GoogleTest."""

import re
from collections.abc import Sequence

from .client import Client, Status, Verdict

STATUSES = {"OK": Status.PASSED, "FAILED": Status.FAILED, "SKIPPED": Status.SKIPPED}


class GoogleTestClient(Client):
    def list_tests(self, command: Sequence[str]) -> list[str]:
        """The names of the program's tests, but for those that it disables."""
        names, suite = [], ""
        for line in self.ask([*command, "--gtest_list_tests"]).splitlines():
            if not line.startswith("  "):
                suite = line.partition("  #")[0]
            elif suite.endswith(".") and " " not in suite:
                names.append(suite + line.split(maxsplit=1)[0])
        return [name for name in names if "DISABLED_" not in name]

    def verdict(self, line: str) -> Verdict | None:
        found = re.search(r"\[ +(OK|FAILED|SKIPPED) +\] ([^ ,]+)", line)
        return Verdict(found[2], STATUSES[found[1]]) if found else None


def only(names: Sequence[str]) -> str:
    return "--gtest_filter=" + ":".join(names)
