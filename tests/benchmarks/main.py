"""Runs calltap beside its peers, in turn, and prints a Markdown table. Use an idle machine.

Exits 1 if a run of calltap failed, lost an event or changed a program's output. A goal that is
missed is only marked.
"""

from __future__ import annotations

import argparse
import fnmatch
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import attaching
import debugging
import reading
import recording
import scale
from bench import Bench, Failure, Line, PeerFailure

USUAL_ROWS = recording.ROWS | attaching.ROWS | reading.ROWS | debugging.ROWS | scale.ROWS
ROWS = USUAL_ROWS | recording.HELD_OUT_ROWS
COLUMNS = ("row", "what", "calltap", "against", "result", "goal", "", "peak MB")


def parse_arguments() -> tuple[list[str], bool]:
    parser = argparse.ArgumentParser(prog="./benchmark", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the work, fewer rounds")
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        help=f"a name or a glob; by default all but the held-out ones. Rows: {', '.join(ROWS)}",
    )
    arguments = parser.parse_args()
    names = []
    for pattern in arguments.rows:
        names += fnmatch.filter(ROWS, pattern) or parser.error(f"there is no row {pattern}")
    return names or list(USUAL_ROWS), arguments.quick


def describe_machine() -> str:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {models[0]}; {system}; "
        f"Linux {platform.release()}; load {os.getloadavg()[0]:.1f} at the start"
    )


def print_cells(*cells: str) -> None:
    print("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |", flush=True)


def print_line(name: str, line: Line, verdict: str) -> None:
    figures = line.ours, line.against, line.result, line.goal
    print_cells(name, line.what, *figures, verdict, line.memory)


def run_row(name: str, is_quick: bool) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="calltap-benchmark-") as folder:
        try:
            for line in ROWS[name](Bench(Path(folder), is_quick)):
                verdict = {True: "met", False: "missed", None: ""}[line.holds]
                print_line(name, line, verdict)
                verdicts[verdict] += 1
        except (Failure, AssertionError, OSError, subprocess.TimeoutExpired) as failure:
            verdict = "no peer" if isinstance(failure, PeerFailure) else "failed"
            print_line(name, Line(" ".join(str(failure).split()), ""), verdict)
            verdicts[verdict] += 1
    return verdicts


def main() -> int:
    names, is_quick = parse_arguments()
    print(describe_machine() + ("; quick, so start-up weighs more" if is_quick else "") + "\n")
    print_cells(*COLUMNS)
    print_cells(*["---"] * len(COLUMNS))
    started = time.monotonic()
    verdicts = sum((run_row(name, is_quick) for name in names), Counter[str]())
    print(
        f"\n{verdicts['met']} goals met, {verdicts['missed']} missed; "
        f"{verdicts['failed']} rows failed, {verdicts['no peer']} had no working peer; "
        f"it took {(time.monotonic() - started) / 60:.1f} minutes"
    )
    return 1 if verdicts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
