"""How calltap and each peer are run on a workload, and how their traces are checked."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from bench import DEADLINE_SECONDS, Bench, Failure, Job, PeerFailure, Run
from support import CALLTAP, Word, run
from workloads import Workload


def calltap_json(command: str, trace: Path) -> Any:
    result = run(CALLTAP, command, "--format", "json", trace, deadline=DEADLINE_SECONDS)
    return json.loads(result.stdout)


def check_complete(trace: Path, workload: Workload) -> None:
    info = calltap_json("info", trace)
    if info["lost_events"] or not info["calls"]:
        raise Failure(f"{info['calls']} calls were recorded, and {info['lost_events']} events lost")
    if workload.known_calls:
        calls = {row["function"]: row["calls"] for row in calltap_json("report", trace)}
        for function, count in workload.known_calls.items():
            if calls.get(function) != count:
                raise Failure(f"{function} ran {count} times; the trace has {calls.get(function)}")


def native(workload: Workload) -> Job:
    return Job(workload.command())


def calltap(trace: Path, workload: Workload, *options: Word, same_output: bool = True) -> Job:
    """Each run must lose nothing, and print what the program prints untraced."""
    expected = run(*workload.command(), deadline=DEADLINE_SECONDS).stdout if same_output else None

    def check(traced: Run) -> None:
        if expected not in (None, traced.stdout):
            raise Failure(f"the program printed {traced.stdout[:80]!r} when traced")
        check_complete(trace, workload)

    return Job([CALLTAP, "record", "-o", trace, *options, "--", *workload.command()], trace, check)


def uftrace(bench: Bench, trace: Path, workload: Workload, *options: Word) -> Job:
    command = workload.with_debug_file_merged(bench)
    return Job(["uftrace", "record", "-d", trace, "-P.", *options, *command], trace, is_peer=True)


def uftrace_calls(trace: Path) -> int:
    """uftrace misses many calls, so its cost is shared among those that it did record."""
    report = run("uftrace", "report", "-d", trace, "-f", "call", deadline=DEADLINE_SECONDS).stdout
    calls = sum(map(int, re.findall(r"^ *(\d+)  (?!linux:)", report, re.MULTILINE)))
    if not calls:
        raise PeerFailure("uftrace recorded no calls")
    return calls


def counting_peer(name: str, command: list[Word], pattern: str, calls: int) -> Job:
    """A peer that prints how many calls it saw, where `pattern` finds the number."""

    def check(traced: Run) -> None:
        if re.findall(pattern, traced.stdout) != [str(calls)]:
            raise PeerFailure(f"{name} did not see all {calls} calls")

    return Job([name, *command], check=check, is_peer=True)


def ltrace(bench: Bench, fib: Workload) -> Job:
    log = bench.folder / "ltrace.txt"

    def check(_: Run) -> None:
        if log.read_text().count("fib(") != fib.known_calls["fib"]:
            raise PeerFailure("ltrace did not see every call")

    return Job(["ltrace", "-L", "-x", "fib", "-o", log, *fib.command()], log, check, is_peer=True)


def gdb_options(*commands: str) -> list[Word]:
    words = [word for command in commands for word in ("-ex", command)]
    return ["-nx", "-batch", "-iex", "set debuginfod enabled off", *words, "--args"]


def gdb(_: Bench, fib: Workload) -> Job:
    """At its cheapest: it only counts entries."""
    options = gdb_options("break *fib", "ignore 1 1000000000", "run", "info breakpoints")
    return counting_peer("gdb", options + fib.command(), r"hit (\d+) time", fib.known_calls["fib"])


def bpftrace(_: Bench, fib: Workload) -> Job:
    """At its cheapest: it only counts entries and returns, in the kernel."""
    script = "".join(
        f"{probe}:{fib.program}:fib /pid == cpid/ {{ @{probe} = count(); }}"
        for probe in ("uprobe", "uretprobe")
    )
    command: list[Word] = ["-e", script, "-c", " ".join(map(str, fib.command()))]
    return counting_peer("bpftrace", command, r"@uretprobe: (\d+)", fib.known_calls["fib"])
