"""The benchmark's own workings. Nothing here depends on the times that it measures."""

import os
import sys

from support import CALLTAP, ROOT, Result, TestCase, run


class BenchmarkTest(TestCase):
    def benchmark(self, *rows: str, status: int = 0, calltap: str = str(CALLTAP)) -> Result:
        variables = {"PYTHONPATH": str(ROOT / "tests" / "system"), "CALLTAP": calltap}
        main = ROOT / "tests" / "benchmarks" / "main.py"
        environment = os.environ | variables
        return run(sys.executable, main, "--quick", *rows, status=status, env=environment)

    def test_a_row_prints_its_figures_and_verdicts(self) -> None:
        table = self.benchmark("*-children").stdout
        self.assertRegex(table, r"\| scale-children \| .* each of 50 \| .*s \| .* (met|missed) \|")
        self.assertIn("0 rows failed", table)

    def test_a_trace_that_lacks_calls_fails_its_row(self) -> None:
        forgetful = self.folder / "forgetful"
        forgetful.write_text(
            f'#!/bin/sh\n[ "$1" = record ] && shift && set -- record -U step "$@"\n{CALLTAP} "$@"\n'
        )
        forgetful.chmod(0o755)
        table = self.benchmark("scale-children", status=1, calltap=str(forgetful)).stdout
        self.assertIn("step ran 50 times", table)

    def test_an_unknown_row_is_refused(self) -> None:
        self.assertIn("there is no row fob", self.benchmark("fob", status=2).stderr)
