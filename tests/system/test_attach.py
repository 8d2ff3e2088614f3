"""Attaching to running processes, and leaving them as they were."""

from __future__ import annotations

import os
import random
import signal
import subprocess
import time
from itertools import product
from pathlib import Path

from processes import (
    ENGINES,
    ProcessTestCase,
    ask,
    calls_of,
    children_of,
    foreign_mappings,
    is_traced,
    mappings,
    status_field,
)
from support import CALLTAP, Word, build, call_tree, finish, run, wait_for
from terminal import Terminal


def is_in_futex(pid: int) -> bool:
    return Path(f"/proc/{pid}/syscall").read_text().startswith("202 ")


def is_at_rest(pid: int, holder: int) -> bool:
    """Whether every thread is stopped, and the holder is asleep with nothing to do."""
    try:
        states = {status_field(int(tid), "State") for tid in os.listdir(f"/proc/{pid}/task")}
    except (FileNotFoundError, ProcessLookupError):
        return False
    return states == {"t"} and status_field(holder, "State") == "S"


class Leaving(ProcessTestCase):
    def start_restless(self) -> subprocess.Popen[str]:
        server = self.start(build("restless.c"), stdin=subprocess.PIPE)
        self.assertEqual(ask(server), "ok")
        return server

    def leave_by_signal(self, options: list[str], number: int, delay: float) -> None:
        tracer = self.attach("record", *options)
        time.sleep(delay)
        tracer.send_signal(number)
        expected = 128 + number if number == signal.SIGKILL else 0
        self.assertEqual(finish(tracer).status, expected)
        self.assertIn("main", [event.get("function") for event in self.events("-D", 1)])

    def leave_by_early_kill(self, options: list[str], delay: float) -> None:
        tracer = self.start(CALLTAP, "record", *options)
        time.sleep(delay)
        tracer.kill()
        finish(tracer)

    def leave_by_closed_pipe(self, options: list[str], delay: float) -> None:
        tracer = self.attach(*options)
        time.sleep(delay)
        assert tracer.stderr
        tracer.stderr.close()
        self.assertEqual(tracer.wait(60), 0)

    def leave_by_full_disk(self, options: list[str], room: int) -> None:
        """A limit on file size is a full disk, as far as calltap can tell."""
        command: list[Word] = ["prlimit", f"--fsize={room}", CALLTAP, "record", *options]
        result = run(*command, status=125, cwd=self.folder)
        self.assertIn("cannot write the trace to calltap.data", result.stderr)
        self.assertIn("main", [event.get("function") for event in self.events("-D", 1)])

    def test_two_hundred_attaches_leave_no_mark(self) -> None:
        server, chance = self.start_restless(), random.Random(3)
        signals = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL]
        for attempt in range(200):
            engine = "trap" if chance.random() < 0.25 else "auto"
            options = ["-p", str(server.pid), "--engine", engine]
            way, delay = attempt % 8, chance.random() * 0.02
            if way < len(signals):
                self.leave_by_signal(options, signals[way], delay)
            elif way == 4:
                self.leave_by_early_kill(options, delay)
            elif way == 5:
                self.leave_by_closed_pipe(options, delay)
            elif way == 6:
                self.leave_by_full_disk(options, chance.randrange(5_000, 15_000))
            else:
                self.calltap("record", *options, "--duration", f"{1 + int(delay * 1000)}ms")
            self.assert_unmarked(server.pid)
            self.assertEqual(ask(server), "ok", f"after attempt {attempt}")
        self.assertEqual(finish(server, "").status, 0)

    def test_attaching_in_the_midst_of_forks_loads_faults_and_signals(self) -> None:
        library = build("turmoil.c", "gcc -O2 -g -shared -fPIC")
        server = self.start(build("turmoil.c"), library, stdin=subprocess.PIPE)
        choices: list[list[str]] = [[]]
        choices += [["--engine", "trap"], ["--no-follow"], ["-m", "*"], ["-P", "measure"]]
        for attempt in range(int(os.environ.get("ATTEMPTS", 20))):
            options = choices[attempt % len(choices)]
            self.assertEqual(ask(server), "ok", f"before {attempt}")
            tracer = self.attach("record", "-p", server.pid, *options)
            self.assertEqual(ask(server), "ok", f"under {attempt} {options}")
            self.detach(tracer)
            self.assertEqual(foreign_mappings(server.pid), [])
        self.assertEqual(finish(server, "").status, 0)

    def test_a_trace_that_outgrows_its_disk_is_readable_so_far(self) -> None:
        server = self.start_restless()
        self.leave_by_full_disk(["-p", str(server.pid)], 30_000)
        self.assert_unmarked(server.pid)
        self.assertGreater(len(self.events()), 100)
        self.assertIn("restless", self.calltap("info").stdout)
        result = self.calltap("record", "-p", server.pid, "-o", "/dev/full", status=125)
        self.assertIn("No space left on device", result.stderr)
        self.assert_unmarked(server.pid)

    def test_a_stalled_reader_does_not_keep_the_program_from_being_let_go(self) -> None:
        server = self.start_restless()
        tracer = self.attach("-p", server.pid, "--on-full", "wait")
        holder = children_of(tracer.pid)[0]
        wait_for(lambda: is_in_futex(holder), "the output to back up", 120)
        tracer.terminate()
        self.assert_unmarked(server.pid)
        self.assertEqual(ask(server), "ok")

    def test_jump_probes_outlive_a_killed_holder(self) -> None:
        server = self.start_restless()
        tracer = self.attach("record", "-p", server.pid)
        holder = children_of(tracer.pid)[0]
        # Its threads stand anywhere, in stubs too, but at no stop that the holder must serve.
        server.send_signal(signal.SIGSTOP)
        for _ in range(3):
            wait_for(lambda: is_at_rest(server.pid, holder), "the server to stop")
        os.kill(holder, signal.SIGKILL)
        result = finish(tracer)
        server.send_signal(signal.SIGCONT)
        self.assertEqual(result.status, 125)
        self.assertIn("before it could remove its probes", result.stderr)
        for _ in range(200):
            self.assertEqual(ask(server), "ok")

    def test_preempted_goroutines_survive_attaching(self) -> None:
        server = self.start(build("busy_goroutines.go"), stdin=subprocess.PIPE)
        for _ in range(5):
            self.assertEqual(ask(server), "ok")
            self.calltap("record", "-p", server.pid, "--duration", "50ms")
            self.assertIn("main.mix", [row["function"] for row in self.json("report")])
        self.assertEqual(ask(server), "ok")


class Attaching(ProcessTestCase):
    def waiter(self, oddity: str = "waits", compiler: str = "") -> subprocess.Popen[str]:
        return self.serve(build("oddities.c", compiler), oddity)

    def trace_one_request(self, server: subprocess.Popen[str], *options: str | int) -> None:
        for engine in reversed(ENGINES):
            tracer = self.attach("record", "--engine", engine, *(options or ("-p", server.pid)))
            self.assertTrue(ask(server).isdigit())
            self.detach(tracer)
            self.assertEqual(calls_of(self.events(), "work"), 1)

    def test_ctrl_c_at_a_terminal_leaves_the_mappings_as_they_were(self) -> None:
        server = self.waiter()
        ask(server)
        before = mappings(server.pid)
        for engine, command in product(ENGINES, ("run", "record")):
            terminal = Terminal(self)
            tracer = terminal.start(CALLTAP, command, "--engine", engine, "-p", server.pid)
            terminal.match(r"the longest pause was \d+\.\d ms")
            ask(server)
            terminal.type("\x03")
            self.assertEqual(tracer.wait(60), 0)
            self.assert_unmarked(server.pid)
            self.assertEqual(mappings(server.pid), before)
        self.assertEqual(calls_of(self.events(), "work"), 1)
        self.assertGreater(self.json("info")["pause_ns"], 0)

    def test_the_trace_before_last_is_not_freed_while_the_program_would_wait(self) -> None:
        for name in "calltap.data", "calltap.data.old":
            (self.folder / name).write_text(name)
        tracer = self.attach("record", "-p", self.waiter().pid)
        wait_for(lambda: not list(self.folder.glob("calltap.data.??????")), "the trace's name")
        descriptors = Path(f"/proc/{children_of(tracer.pid)[0]}/fd").iterdir()
        self.assertIn(f"{self.folder}/calltap.data.old (deleted)", map(os.readlink, descriptors))
        self.detach(tracer)
        self.assertEqual((self.folder / "calltap.data.old").read_text(), "calltap.data")

    def test_root_attaches_behind_a_seccomp_filter(self) -> None:
        if os.geteuid() != 0 or status_field(os.getpid(), "Seccomp") != "0":
            self.skipTest("only root with no filter of its own can suspend one")
        self.trace_one_request(self.waiter("handles_faults_in_sandbox"))
        self.assertEqual(self.json("info")["trap_events"], 0)

    def test_root_probes_a_deleted_library(self) -> None:
        if os.geteuid() != 0:
            self.skipTest("only root can open /proc/PID/map_files")
        library = self.share(Path("/lib/x86_64-linux-gnu/libc.so.6"))
        server = self.serve("env", f"LD_PRELOAD={library}", build("oddities.c"), "waits")
        library.unlink()
        self.trace_one_request(server, "-p", server.pid, "-m", "*")
        self.assertIn("_IO_file_write", self.calls_by_function("libc.so.6"))

    def test_open_frames_are_inherited_and_get_their_exits(self) -> None:
        no_tables = "gcc -O0 -g -fno-asynchronous-unwind-tables"
        for compiler in ("gcc -O2 -g", "gcc -O2 -g -static", no_tables):
            for engine in ENGINES:
                server = self.waiter(compiler=f"{compiler} -fno-optimize-sibling-calls")
                wait_for(lambda: status_field(server.pid, "State") == "S", "it to wait")
                options = ["--engine", engine, "-P", "main", "-P", "wait_and_work", "-P", "work"]
                tracer = self.attach("record", "-p", server.pid, *options)
                finish(server, "\n")
                self.assertEqual(finish(tracer).status, 0)
                events = [event for event in self.events() if "function" in event]
                self.assertEqual(call_tree(events), "main\n  wait_and_work\n    work\n")
                self.assertEqual([event["value"] for event in events[3:]], ["1", "0", "0"])
                self.assertEqual([e.get("inherited") for e in events[:3]], [True, True, None])

    def test_a_stopped_process_stays_stopped(self) -> None:
        server = self.waiter()
        server.send_signal(signal.SIGSTOP)
        wait_for(lambda: status_field(server.pid, "State") == "T", "it to stop")
        self.detach(self.attach("record", "-p", server.pid))
        wait_for(lambda: status_field(server.pid, "State") == "T", "it to stop again")
        self.assert_unmarked(server.pid)

        tracer = self.attach("record", "-p", server.pid)
        server.send_signal(signal.SIGCONT)
        self.assertEqual(ask(server), "1")
        self.detach(tracer)
        self.assertEqual(calls_of(self.events(), "work"), 1)

    def test_several_processes_share_one_trace(self) -> None:
        first, second = self.waiter(), self.waiter()
        tracer = self.attach("record", "-p", first.pid, "-p", second.pid, "-p", first.pid)
        ask(first)
        ask(second)
        self.detach(tracer)
        pids = {event["pid"] for event in self.events() if event.get("function") == "work"}
        self.assertEqual(pids, {first.pid, second.pid})

    def test_a_program_deleted_from_disk(self) -> None:
        program = self.share(build("oddities.c"))
        server = self.serve(program, "waits")
        program.unlink()
        self.trace_one_request(server)

    def test_a_process_whose_first_thread_has_ended(self) -> None:
        server = self.waiter("ends_first_thread")
        wait_for(lambda: status_field(server.pid, "State") == "Z", "its first thread to end")
        self.trace_one_request(server)

    def test_no_free_memory_near_the_code(self) -> None:
        server = self.waiter("crowds_its_code")
        self.trace_one_request(server, "-p", server.pid, "-P", "work")
        self.assertEqual(self.json("info")["jump_events"], 0)
        self.assert_unmarked(server.pid)

    def test_code_that_differs_from_its_file_is_left_alone(self) -> None:
        server = self.waiter("rewrites_its_code")
        result = self.calltap("record", "-p", server.pid, "--duration", "1ms")
        self.assertIn("its code in memory differs from the file", result.stderr)
        self.assertEqual(ask(server), "7")
        self.assertEqual(foreign_mappings(server.pid), [])

    def test_a_gs_base_of_its_own_means_traps_and_is_kept(self) -> None:
        server = self.waiter("takes_gs")
        self.trace_one_request(server)
        self.assertEqual(self.json("info")["jump_events"], 0)
        self.assertEqual(finish(server, "").status, 0)

    def test_an_ordinary_user_is_told_of_a_deleted_library(self) -> None:
        library = self.folder / "gone.so"
        library.write_bytes(build("oddities.c", "gcc -O2 -g -shared -fPIC").read_bytes())
        program, user = self.share(build("oddities.c")), self.unprivileged()
        server = self.serve("env", f"LD_PRELOAD={library}", program, "waits", **user)
        library.unlink()
        program.unlink()
        command: list[Word] = ["record", "-p", server.pid, "--duration", "1ms"]
        result = run(self.share(CALLTAP), *command, cwd=self.folder, **user)
        self.assertIn("gone.so is not probed: it is deleted", result.stderr)
        self.assertIn("wait_and_work", [event.get("function") for event in self.events()])

    def test_other_mount_and_pid_namespaces(self) -> None:
        (self.folder / "hidden").mkdir()
        inside = f"mount -t tmpfs none hidden; cp {build('oddities.c')} hidden; "
        inside += "exec hidden/oddities waits"
        outer = self.serve("unshare", "--map-root-user", "--mount", "--pid", "--fork",
                           "sh", "-c", inside)  # fmt: skip
        self.trace_one_request(outer, "-p", children_of(outer.pid)[0])

    def test_children_takes_the_descendants_too(self) -> None:
        shell = self.serve("sh", "-c", f"{build('oddities.c')} waits; true")
        self.trace_one_request(shell, "-p", shell.pid, "--children", "-P", "work")


class Refusals(ProcessTestCase):
    def refusal(self, *arguments: str | int) -> str:
        return self.calltap("record", *arguments, status=125).stderr

    def test_no_such_process_costs_no_old_trace(self) -> None:
        ended = self.start("true")
        ended.wait()
        (self.folder / "calltap.data").write_text("precious")
        self.assertIn("no such process", self.refusal("-p", ended.pid))
        self.assertEqual(os.listdir(self.folder), ["calltap.data"])
        self.assertEqual((self.folder / "calltap.data").read_text(), "precious")

    def test_another_tracer_is_named(self) -> None:
        server = self.serve(build("oddities.c"), "waits")
        self.attach("record", "-p", server.pid, "-o", "first.data")
        self.assertRegex(self.refusal("-p", server.pid), "another tracer.*detach that first")

    def test_another_users_process(self) -> None:
        if os.geteuid() != 0:
            self.skipTest("only root can start a process as another user")
        server = self.serve(build("oddities.c"), "waits")
        result = run(self.share(CALLTAP), "-p", server.pid, status=125, **self.unprivileged())
        self.assertRegex(result.stderr, r"another user \(uid 0\).*sudo")

    def test_a_handler_behind_a_seccomp_filter_takes_root(self) -> None:
        program, user = self.share(build("oddities.c")), self.unprivileged()
        server = self.serve(program, "handles_faults_in_sandbox", **user)
        result = run(self.share(CALLTAP), "-p", server.pid, status=125, **user)
        self.assertRegex(result.stderr, "handler for SIGSEGV.*only root")
        self.assert_unmarked(server.pid)
        self.assertEqual(ask(server), "1")

    def test_a_process_that_has_ended(self) -> None:
        zombie = self.start("true")
        wait_for(lambda: status_field(zombie.pid, "State") == "Z", "it to end")
        self.assertIn("it has already ended", self.refusal("-p", zombie.pid))

    def test_one_refusal_attaches_to_none(self) -> None:
        server, ended = self.serve(build("oddities.c"), "waits"), self.start("true")
        ended.wait()
        self.refusal("-p", server.pid, "-p", ended.pid)
        self.assertFalse(is_traced(server.pid))
