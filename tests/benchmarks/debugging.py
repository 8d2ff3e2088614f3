"""The rows about debug sessions: a condition that is false many times, start-up included."""

from __future__ import annotations

from functools import partial
from typing import Iterator

from bench import Bench, Failure, Job, Line, Row, Run
from support import CALLTAP, Word, build
from workloads import PROGRAMS

SOURCE = PROGRAMS / "conditions.c"


def false_conditions(is_on_line: bool, goal: int, bench: Bench) -> Iterator[Line]:
    count = bench.size(50_000)
    marked = (number for number, text in enumerate(SOURCE.open(), 1) if "to break at" in text)
    place = f"{SOURCE.name}:{next(marked)}" if is_on_line else "visit"
    script = bench.folder / "script"
    script.write_text(f"break {place} if number == {count}\nrun\nprint number\n")

    def check(run: Run) -> None:
        if f"$1 = {count}\n" not in run.stdout:
            raise Failure(f"the session did not stop at call {count}")

    session: list[Word] = ["--batch", "-x", script, "--args", build(SOURCE), count]
    ours = Job([CALLTAP, "debug", *session], check=check)
    peer = Job(["gdb", "-nx", *session], check=check, is_peer=True)
    what = f"a condition on a {'line' if is_on_line else 'function'}, false {count:,} times"
    yield bench.race(what, ours, "gdb", peer, goal)


ROWS: dict[str, Row] = {
    "debug-function": partial(false_conditions, False, 100),
    "debug-line": partial(false_conditions, True, 8),
}
