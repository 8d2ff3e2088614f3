"""The rows about recording: the cost of a call, start-up, the trace's size, and true times."""

from __future__ import annotations

import shutil
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

import tracers
import workloads
from bench import Bench, Failure, Figure, Job, Line, Row, beats, show, stays_within
from tracers import calltap, calltap_json, native, uftrace, uftrace_calls
from workloads import Workload, fib, fib_size

Tracer = Callable[[Bench, Workload], Job]


def calltap_with(*options: str) -> Tracer:
    return lambda bench, workload: calltap(bench.folder / "trace", workload, *options)


def uftrace_with(*options: str) -> Tracer:
    return lambda bench, workload: uftrace(bench, bench.folder / "uftrace", workload, *options)


def fib_overhead(bench: Bench, *sides: tuple[str, Tracer, int]) -> list[Figure]:
    """What each tracer adds to a call of fib(N). Start-up has rows of its own, and is taken off."""
    jobs = [
        job
        for _, tracer, n in sides
        for workload in (fib(1), fib(n))
        for job in (native(workload), tracer(bench, workload))
    ]
    runs = bench.measure(*jobs)
    figures = []
    for index, (name, _, n) in enumerate(sides):
        empty, traced_empty, full, traced_full = runs[4 * index:4 * index + 4]
        added = (traced_full.seconds - traced_empty.seconds) - (full.seconds - empty.seconds)
        figures.append(Figure(name, added / fib(n).known_calls["fib"], traced_full))
    return figures


def fib_without_values(bench: Bench) -> Iterator[Line]:
    n = fib_size(bench, 33)
    ours, peer = fib_overhead(
        bench, ("", calltap_with("--no-values"), n), ("uftrace", uftrace_with(), n)
    )
    yield beats("overhead per call, fib, `--no-values`", ours, peer, 4)


def fib_with_values(bench: Bench) -> Iterator[Line]:
    n = fib_size(bench, 33)
    ours, peer = fib_overhead(bench, ("", calltap_with(), n), ("uftrace -a", uftrace_with("-a"), n))
    yield beats("overhead per call, fib, with values", ours, peer, 4)


def trap_engine(bench: Bench) -> Iterator[Line]:
    n = fib_size(bench, 18)
    ours, peer = fib_overhead(
        bench, ("", calltap_with("--engine", "trap"), n), ("ltrace -x", tracers.ltrace, n)
    )
    yield beats("overhead per call, fib, `--engine trap`", ours, peer, 5)


def other_peer(name: str, peer: Tracer, n: int, bench: Bench) -> Iterator[Line]:
    ours, theirs = fib_overhead(
        bench, ("", calltap_with(), fib_size(bench, 33)), (name, peer, fib_size(bench, n))
    )
    yield beats("overhead per call, fib, with values", ours, theirs, None)


def whole_run(name: str, make: Callable[[Bench], Workload], bench: Bench) -> Iterator[Line]:
    workload, trace, peer_trace = make(bench), bench.folder / "trace", bench.folder / "uftrace"
    alone, ours, peer = bench.measure(
        native(workload),
        calltap(trace, workload),
        uftrace(bench, peer_trace, workload, "-a"),
        rounds=3,
    )
    info, peer_calls = calltap_json("info", trace), uftrace_calls(peer_trace)
    peer_name = f"uftrace -a, {peer_calls:,} calls"
    yield beats(
        f"overhead per recorded call, {name}, {info['calls']:,} calls",
        Figure("", (ours.seconds - alone.seconds) / info["calls"], ours),
        Figure(peer_name, (peer.seconds - alone.seconds) / peer_calls, peer),
        4,
    )
    share = info["jump_events"] / (info["jump_events"] + info["trap_events"])
    yield Line(f"events on jumps, {name}", f"{share:.4%}", goal="99.99%", holds=share >= 0.9999)


def busy_threads(bench: Bench) -> Iterator[Line]:
    calls, trace = bench.size(32_000_000), bench.folder / "trace"
    many, one = bench.measure(
        *(calltap(trace, workloads.threads(count, calls // count)) for count in (16, 1))
    )
    yield stays_within(
        "CPU time per call, 16 busy threads",
        Figure("", many.cpu_seconds / calls, many),
        Figure("one thread", one.cpu_seconds / calls, one),
        1.5,
    )


def start_up(name: str, make: Callable[[], Workload], bench: Bench) -> Iterator[Line]:
    ours, peer = calltap_with()(bench, make()), uftrace_with("-a")(bench, make())
    yield bench.race(f"start-up, {name}", ours, "uftrace -a", peer, 2)


def start_up_node(bench: Bench) -> Iterator[Line]:
    """calltap runs node to its end, and gdb only to main."""
    node = Workload(Path(shutil.which("node") or "node"), ["--version"], {"main": 1})
    gdb = tracers.gdb_options("break main", "run", "info breakpoints") + node.command()
    peer = tracers.counting_peer("gdb", gdb, r"hit (\d+) time", 1)
    ours = calltap_with("-P", "main")(bench, node)
    yield bench.race("start-up, `-P main` on node", ours, "gdb", peer, 2)


def unprobed_code(bench: Bench) -> Iterator[Line]:
    tracer = calltap_with("-P", "main")
    empty, full = workloads.sqlite(bench, 1), workloads.sqlite(bench, 400_000)
    runs = bench.measure(
        tracer(bench, empty), tracer(bench, full), native(empty), native(full), rounds=11
    )
    yield stays_within(
        "SQLite under `-P main`, less start-up",
        Figure("", runs[1].seconds - runs[0].seconds, runs[1]),
        Figure("untraced", runs[3].seconds - runs[2].seconds, runs[3]),
        1.02,
    )


def trace_size(bench: Bench) -> Iterator[Line]:
    trace, peer_trace = bench.folder / "trace", bench.folder / "uftrace"
    for name, workload in ("fib", fib(fib_size(bench, 31))), ("SQLite", workloads.sqlite(bench)):
        ours, peer = bench.measure(
            calltap(trace, workload, "--no-values"), uftrace(bench, peer_trace, workload), rounds=1
        )
        peer_bytes = sum(file.stat().st_size for file in peer_trace.glob("*.dat"))
        yield beats(
            f"trace size per call, {name}, `--no-values`",
            Figure("", trace.stat().st_size / calltap_json("info", trace)["calls"], ours),
            Figure("uftrace", peer_bytes / uftrace_calls(peer_trace), peer),
            10,
            "bytes",
        )


def true_times(bench: Bench) -> Iterator[Line]:
    trace = bench.folder / "trace"
    job = calltap(trace, workloads.busy_waits(), "--no-libcalls", same_output=False)
    printed = bench.measure(job, rounds=1)[0].stdout
    totals = {row["function"]: row["total_ns"] for row in calltap_json("report", trace)}
    for function, truth in map(str.split, printed.splitlines()):
        if function not in totals:
            raise Failure(f"{function} is not in the report")
        error = totals[function] / int(truth) - 1
        yield Line(
            f"reported time, `{function}`",
            show(totals[function] / 1e9, "s"),
            f"{show(int(truth) / 1e9, 's')}, the program's own clock",
            f"{error:+.2%}",
            "within 5%",
            abs(error) <= 0.05,
        )


ROWS: dict[str, Row] = {
    "fib-no-values": fib_without_values,
    "fib": fib_with_values,
    "sqlite": partial(whole_run, "SQLite", workloads.sqlite),
    "cpython": partial(whole_run, "CPython", workloads.cpython),
    "lua": partial(whole_run, "Lua", workloads.lua),
    "cpp": partial(whole_run, "C++", workloads.cpp),
    "rust": partial(whole_run, "Rust", workloads.rust),
    "threads": busy_threads,
    "trap": trap_engine,
    "gdb": partial(other_peer, "gdb, counting entries", tracers.gdb, 19),
    "bpftrace": partial(other_peer, "bpftrace, counting", tracers.bpftrace, 26),
    "start-trivial": partial(start_up, "a trivial program", workloads.trivial),
    "start-cpython": partial(
        start_up, "CPython `-c pass`", partial(workloads.installed, workloads.PYTHON, "-c", "pass")
    ),
    "start-node": start_up_node,
    "unprobed": unprobed_code,
    "size": trace_size,
    "true-times": true_times,
}

# Never tune against these: they show whether the tuning carries over to other programs.
HELD_OUT_ROWS: dict[str, Row] = {
    "held-out-perl": partial(whole_run, "Perl", workloads.perl),
    "held-out-as": partial(whole_run, "GNU as", workloads.assembler),
}
