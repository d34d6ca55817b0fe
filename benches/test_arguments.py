"""The benchmarks' scripts refuse a bad argument before they compile anything."""

import subprocess
import unittest
from pathlib import Path

SCRIPTS = Path(__file__).parent.parent / "scripts"


class Arguments(unittest.TestCase):
    def test_a_bad_regular_expression_is_named(self) -> None:
        for script in ("bench", "bench-profile", "bench-softgpu", "bench-check"):
            for pattern in ("(", "[a", "a{2,1}"):
                with self.subTest(script=script, pattern=pattern):
                    run = subprocess.run([SCRIPTS / script, pattern], capture_output=True, text=True, check=False)
                    self.assertEqual(run.stderr, f"error: ONLY is '{pattern}', not a regular expression\n")
                    self.assertEqual(run.returncode, 1)
