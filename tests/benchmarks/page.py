"""How soon the HTML export of a large trace is on the screen, in Chromium."""

from __future__ import annotations

import statistics
from typing import Iterator

from bench import Bench, Job, Line, show
from browser import Browser
from support import CALLTAP
from tracers import calltap
from workloads import fib

GOAL_SECONDS = 2
TABS = ("flame", "timeline", "tree", "report")


def opening(bench: Bench) -> Iterator[Line]:
    """From the start of the navigation to the first frame, for the slowest tab."""
    workload, trace, page = fib(33), bench.folder / "trace", bench.folder / "trace.html"
    export = Job([CALLTAP, "export", "--format", "html", "-o", page, trace])
    bench.measure(calltap(trace, workload), export, rounds=1)
    browser = Browser()

    def seconds_to_open(tab: str) -> float:
        browser.open(page, f"#{tab}")
        return float(browser.evaluate("performance.now()")) / 1000

    try:
        seconds = max(statistics.median(seconds_to_open(tab) for _ in range(3)) for tab in TABS)
    finally:
        browser.close()
    yield Line(
        f"opening the page of {workload.known_calls['fib']:,} calls",
        show(seconds, "s"),
        result=f"{page.stat().st_size / 1e6:.1f} MB",
        goal=f"within {GOAL_SECONDS} s",
        holds=seconds <= GOAL_SECONDS,
    )
