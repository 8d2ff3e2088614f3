"""The rows about reading a trace. Both tools read the same calls of fib, with values, to a file."""

from __future__ import annotations

import statistics
from functools import partial
from typing import Iterator

import page
from bench import NOISE, Bench, Failure, Figure, Job, Line, Row, Run, stays_within
from support import CALLTAP, Word
from tracers import calltap, uftrace
from workloads import fib, fib_size, threads


def reader(words: str, peer_words: str, bench: Bench) -> Iterator[Line]:
    workload = fib(fib_size(bench, 30))
    trace, peer_trace = bench.folder / "trace", bench.folder / "uftrace"
    bench.measure(calltap(trace, workload), uftrace(bench, peer_trace, workload, "-a"), rounds=1)
    output = bench.folder / "output"
    ours = Job([CALLTAP, *words.split(), trace], output, stdout=output)
    peer = Job([*peer_words.split(), "-d", peer_trace], output, is_peer=True, stdout=output)
    what = f"`{words}`, {workload.known_calls['fib']:,} calls"
    yield bench.race(what, ours, peer_words, peer, 4)


def live_tree(bench: Bench) -> Iterator[Line]:
    workload, output = fib(fib_size(bench, 30)), bench.folder / "output"
    calls = workload.known_calls["fib"]

    def check(_: Run) -> None:
        with output.open("rb") as tree:
            shown = sum(b" fib(" in line for line in tree)
        if shown != calls:
            raise Failure(f"the live tree shows {shown} of {calls} calls")

    ours = Job([CALLTAP, "-o", output, *workload.command()], output, check)
    peer_command: list[Word] = ["uftrace", "live", "-P.", "-a", *workload.command()]
    peer = Job(peer_command, output, is_peer=True, stdout=output)
    yield bench.race(f"the live tree to a file, {calls:,} calls", ours, "uftrace live", peer, 4)


def seeking(bench: Bench) -> Iterator[Line]:
    """How full the last chunk is decides a single time, so each side is the mean of five traces."""
    sizes = [bench.size(calls) for calls in range(200_000, 300_000, 20_000)]
    large, small = (
        {bench.folder / f"{factor}-{size}": threads(1, factor * size) for size in sizes}
        for factor in (100, 1)
    )
    traces = large | small
    bench.measure(*(calltap(trace, workload) for trace, workload in traces.items()), rounds=1)

    def mean(name: str, runs: list[Run]) -> Figure:
        return Figure(name, statistics.mean(run.seconds for run in runs), runs[0])

    calls = sizes[len(sizes) // 2]
    for words in "replay --tail 20", "info":
        jobs = (Job([CALLTAP, *words.split(), trace]) for trace in traces)
        runs = bench.measure(*jobs, rounds=21)
        yield stays_within(
            f"`{words}`, {100 * calls:,} calls",
            mean("", runs[:len(large)]),
            mean(f"{calls:,} calls", runs[len(large):]),
            NOISE,
        )


ROWS: dict[str, Row] = {
    "report": partial(reader, "report", "uftrace report"),
    "replay": partial(reader, "replay", "uftrace replay"),
    "live": live_tree,
    **{
        f"export-{name}": partial(reader, f"export --format {name}", "uftrace dump --chrome")
        for name in ("jsonl", "chrome", "perfetto", "folded", "html")
    },
    "open-html": page.opening,
    "seek": seeking,
}
