"""The row about a live server: redis under load, attached with the default options."""

from __future__ import annotations

import signal
import statistics
from pathlib import Path
from typing import Iterator

from bench import Bench, Failure, Figure, Line, Row, show, stays_within
from support import CALLTAP, end, finish, run, spawn, wait_for
from tracers import calltap_json, check_complete
from workloads import Workload

MOST_PAUSE_SECONDS = 0.02


def latency(socket: Path, requests: int) -> float:
    """The mean time of a request, from one client that waits for each answer."""
    table = run("redis-benchmark", "-s", socket, "-c", 1, "-n", requests, "-t", "set", "--csv")
    return 1 / float(table.stdout.splitlines()[-1].split(",")[1].strip('"'))


def traced_latency(pid: int, socket: Path, requests: int, trace: Path) -> float:
    tracer = spawn(CALLTAP, "record", "-o", trace, "-p", pid)
    try:
        if not any("attached to" in line for line in tracer.stderr or ()):
            raise Failure("calltap could not attach to redis")
        seconds = latency(socket, requests)
        tracer.send_signal(signal.SIGINT)
        if finish(tracer).status:
            raise Failure("calltap did not leave redis cleanly")
    finally:
        end(tracer)

    check_complete(trace, Workload(Path("redis-server")))
    calls = {row["function"]: row["calls"] for row in calltap_json("report", trace)}
    if calls.get("processCommand", 0) < requests:
        raise Failure(f"the trace has {calls.get('processCommand')} of {requests} requests")
    return seconds


def redis(bench: Bench) -> Iterator[Line]:
    socket, trace = bench.folder / "redis.sock", bench.folder / "trace"
    requests, alone, traced, pauses = bench.size(50_000), [], [], []
    options = "--port", "0", "--unixsocket", socket, "--save", ""
    server = spawn("redis-server", *options, cwd=bench.folder)
    try:
        wait_for(socket.exists, "redis to listen")
        for _ in range(3):
            alone.append(latency(socket, requests))
            traced.append(traced_latency(server.pid, socket, requests, trace))
            pauses.append(calltap_json("info", trace)["pause_ns"] / 1e9)
    finally:
        end(server)

    yield stays_within(
        "latency of redis, attached",
        Figure("", statistics.median(traced)),
        Figure("untraced", statistics.median(alone)),
        2,
    )
    yield Line(
        "the longest pause of redis",
        show(max(pauses), "s"),
        goal=f"under {show(MOST_PAUSE_SECONDS, 's')}",
        holds=max(pauses) < MOST_PAUSE_SECONDS,
    )


ROWS: dict[str, Row] = {"redis": redis}
