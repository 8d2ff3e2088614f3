"""The rows about scale: each does some work, and then ten times as much."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

import workloads
from bench import NOISE, Bench, Figure, Job, Line, Row, Run, stays_within
from support import CALLTAP
from tracers import calltap
from workloads import Workload

MOST_MB = 256


def growth(what: str, size: int, large: Run, small: Run) -> Iterator[Line]:
    yield stays_within(
        f"{what}, time for each of {size:,}",
        Figure("", large.seconds / size, large),
        Figure(f"each of {size // 10:,}", small.seconds / (size // 10), small),
        NOISE,
    )
    peak = large.peak_mb
    yield Line(f"{what}, memory", f"{peak:.0f} MB", goal=f"{MOST_MB} MB", holds=peak <= MOST_MB)


def recording(
    what: str, make: Callable[[Bench, int], Workload], full: int, rounds: int, bench: Bench
) -> Iterator[Line]:
    size = bench.size(full)
    large, small = bench.measure(
        calltap(bench.folder / "large", make(bench, size)),
        calltap(bench.folder / "small", make(bench, size // 10)),
        rounds=rounds,
    )
    yield from growth(f"recording {what}", size, large, small)


def many_calls(bench: Bench) -> Iterator[Line]:
    full = 1_000_000_000
    yield from recording("calls", lambda _, calls: workloads.threads(1, calls), full, 1, bench)
    for words in "report", "replay":
        jobs = (
            Job([CALLTAP, *words.split(), bench.folder / trace], stdout=Path(os.devnull))
            for trace in ("large", "small")
        )
        large, small = bench.measure(*jobs, rounds=1)
        yield from growth(f"`{words}` of calls", bench.size(full), large, small)


ROWS: dict[str, Row] = {
    "scale-calls": many_calls,
    "scale-threads": partial(
        recording, "threads", lambda _, count: workloads.threads(count, 10_000), 2000, 3
    ),
    "scale-children": partial(
        recording, "children", lambda _, count: workloads.children(count), 500, 3
    ),
    "scale-functions": partial(recording, "functions", workloads.many_functions, 100_000, 3),
}
