"""Rings and clocks under strain: many threads, a flood, garbage, and no TSC."""

from __future__ import annotations

import os
import signal
import time
from pathlib import Path
from typing import Any

from processes import ProcessTestCase, status_field
from support import CALLTAP, Word, build, finish, run, wait_for

CLOCK_SOURCES = "/sys/devices/system/clocksource/clocksource0"


def running_ns(pid: int) -> int:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) * 1_000_000_000 // os.sysconf("SC_CLK_TCK")


class Rings(ProcessTestCase):
    def record_mode(self, mode: str, *options: Word) -> str:
        return self.calltap("record", *options, build("ring_user.c"), mode).stdout

    def row(self, function: str) -> Any:
        return next(row for row in self.json("report") if row["function"] == function)

    def assert_nap_is_timed(self, started_ns: int) -> None:
        longest = time.monotonic_ns() - started_ns
        self.assertTrue(49_000_000 < self.row("nap")["total_ns"] < longest)

    def test_two_thousand_busy_threads_lose_nothing_in_bounded_memory(self) -> None:
        shared_kb, total = map(int, self.record_mode("threads").split())
        self.assertEqual(total, 6_000_100)
        self.assertEqual(self.row("step")["calls"], total)
        self.assertLess(shared_kb, 128 << 10)

    def test_every_event_of_a_flood_is_recorded_or_counted_as_dropped(self) -> None:
        self.assertEqual(self.record_mode("flood", "--on-full", "drop", "-P", "step"), "5000100\n")
        info = self.json("info")
        seen = info["jump_events"] + info["trap_events"]
        self.assertLessEqual(seen, 2 * 5_000_100)
        self.assertGreaterEqual(seen + info["lost_events"], 2 * 5_000_100)

    def test_an_attached_live_tree_that_is_not_read_drops_calls_and_says_so(self) -> None:
        server = self.serve(build("ring_user.c"), "serve")
        tracer = self.attach("-P", "step", "-p", server.pid)
        # That is time for far more calls than every buffer on the way holds.
        enough_ns = running_ns(server.pid) + 1_000_000_000
        wait_for(lambda: running_ns(server.pid) > enough_ns, "the program to run on")
        self.assertEqual(finish(server, input="").stdout, "100\n")
        self.assertRegex(finish(tracer).stderr, r"/\* [\d,]+ events lost")

    def test_a_thread_that_waits_on_a_full_ring_outlives_the_holder(self) -> None:
        server = self.serve(build("ring_user.c"), "serve")
        self.attach("record", "-P", "step", "-p", server.pid)
        holder = int(status_field(server.pid, "TracerPid"))

        def sleeps_when_not_read() -> bool:
            os.kill(holder, signal.SIGCONT)
            time.sleep(0.01)
            os.kill(holder, signal.SIGSTOP)
            wait_for(lambda: status_field(holder, "State") == "T", "the holder to stop")
            wait_for(lambda: status_field(server.pid, "State") in "St", "the ring to fill")
            return status_field(server.pid, "State") == "S"

        try:
            wait_for(sleeps_when_not_read, "the thread to sleep")
        finally:
            os.kill(holder, signal.SIGKILL)
        self.assertEqual(finish(server, input="").stdout, "100\n")

    def test_the_recorder_keeps_off_the_core_of_a_busy_thread_and_leaves_that_alone(self) -> None:
        cores = os.sched_getaffinity(0)
        if len(cores) < 2:
            self.skipTest("needs two cores")
        server = self.serve(build("ring_user.c"), "serve")
        # A flood of calls would fill the ring, and then the recorder takes any core.
        tracer = self.attach("record", "-P", "poll", "-p", server.pid)
        holder = int(status_field(server.pid, "TracerPid"))
        self.assertEqual(os.sched_getaffinity(server.pid), cores)
        for core in min(cores), max(cores):
            os.sched_setaffinity(server.pid, {core})
            wait_for(lambda: os.sched_getaffinity(holder) == cores - {core}, "the holder to move")
        self.detach(tracer)
        self.assertEqual(os.sched_getaffinity(server.pid), {max(cores)})

    def test_garbage_in_the_control_block_is_reported(self) -> None:
        self.assertEqual(self.record_mode("scribble"), "5100\n")
        self.assertIn("overwrote", self.calltap("info").stdout)

    def test_a_program_that_disables_rdtsc_is_traced_and_timed(self) -> None:
        started_ns = time.monotonic_ns()
        self.assertEqual(self.record_mode("no-tsc"), "200\n")
        self.assertEqual(self.row("step")["calls"], 200)
        self.assert_nap_is_timed(started_ns)

    def test_a_kernel_that_distrusts_the_tsc_gives_true_times(self) -> None:
        private = ("unshare", "--map-root-user", "--mount")
        if run(*private, "mount", "--bind", self.folder, CLOCK_SOURCES, status=None).status:
            self.skipTest("needs a mount namespace")
        for name in "current_clocksource", "available_clocksource":
            (self.folder / name).write_text("hpet\n")

        script = f'mount --bind . {CLOCK_SOURCES} && exec "$@"'
        command = (CALLTAP, "record", build("ring_user.c"), "plain")
        started_ns = time.monotonic_ns()
        run(*private, "sh", "-c", script, "sh", *command, cwd=self.folder)
        self.assertEqual(self.row("step")["calls"], 100)
        self.assertEqual(self.json("info")["trap_events"], 0)
        self.assert_nap_is_timed(started_ns)
