"""A launched program behaves as it would untraced, however unusual it is."""

from __future__ import annotations

import os
import resource
import signal
import subprocess
from itertools import product
from pathlib import Path

from processes import ENGINES, ProcessTestCase, ask, calls_of, children_of, is_traced, status_field
from support import CALLTAP, Word, build, finish, run, wait_for
from terminal import Terminal


def oddities() -> Path:
    return build("oddities.c")


def program_of(tracer: subprocess.Popen[str]) -> int:
    return children_of(children_of(tracer.pid)[0])[0]


class Transparency(ProcessTestCase):
    def assert_works(self, *command: Word, calls: int = 1) -> None:
        """The program ends with 0 on both engines, and each call of `work` is in the trace."""
        for engine in ENGINES:
            with self.subTest(engine=engine):
                events = self.record("--engine", engine, *command)
                self.assertEqual(calls_of(events, "work"), calls)

    def test_two_thousand_threads_at_once(self) -> None:
        self.assert_works("-P", "work", oddities(), "many_threads", calls=2000)

    def test_an_ignored_sigtrap_stays_ignored(self) -> None:
        self.assert_works(oddities(), "ignores_traps")

    def test_a_bad_string_leaves_a_blocked_sigsegv_and_its_handler_alone(self) -> None:
        self.assert_works(oddities(), "blocks_faults")

    def test_a_bad_string_leaves_an_ignored_sigsegv_ignored(self) -> None:
        self.assert_works(oddities(), "ignores_faults")

    def test_a_pending_sigtrap_is_not_swallowed_by_our_own(self) -> None:
        self.assert_works(oddities(), "keeps_trap_pending")

    def test_a_pending_sigsegv_is_not_swallowed_by_a_bad_string(self) -> None:
        self.assert_works(oddities(), "keeps_fault_pending")

    def test_a_handler_that_resets_itself_is_not_put_back(self) -> None:
        self.assert_works(oddities(), "handles_once")

    def test_a_child_that_is_born_without_handlers_gets_none(self) -> None:
        self.assert_works(oddities(), "clears_handlers_in_child")

    def test_a_handler_that_is_reset_under_a_seccomp_filter_still_runs(self) -> None:
        command: list[Word] = ["--engine=trap", self.share(oddities()), "blocks_traps_in_sandbox"]
        run(self.share(CALLTAP), "record", *command, cwd=self.folder, **self.unprivileged())
        self.assertEqual(calls_of(self.events(), "work"), 1)

    def test_an_ordinary_user_finds_a_library_in_a_memfd(self) -> None:
        program = self.share(oddities())
        library = build("oddities.c", "gcc -O2 -g -shared -fPIC")
        (self.folder / "plugin.so").write_bytes(library.read_bytes())
        command: list[Word] = ["-P", "work", program, "loads_from_memory", "plugin.so"]
        run(self.share(CALLTAP), "record", *command, cwd=self.folder, **self.unprivileged())
        self.assertEqual(calls_of(self.events(), "work"), 1)

    def test_a_handler_may_jump_out_of_a_fault(self) -> None:
        self.assert_works(oddities(), "jumps_out_of_faults")

    def test_a_handler_may_skip_the_faulting_instruction(self) -> None:
        self.assert_works(oddities(), "skips_faults")

    def test_an_ignored_signal_does_not_break_off_epoll_wait(self) -> None:
        self.assert_works(oddities(), "ignores_children")

    def test_dlsym_knows_its_caller(self) -> None:
        self.assert_works(oddities(), "finds_next")

    def test_a_library_in_a_memfd(self) -> None:
        library = build("oddities.c", "gcc -O2 -g -shared -fPIC")
        self.assert_works("-P", "work", oddities(), "loads_from_memory", library)

    def test_a_program_that_remaps_its_text(self) -> None:
        self.assert_works(oddities(), "remaps_text")

    def test_a_program_that_forbids_rdtsc(self) -> None:
        self.assert_works(oddities(), "forbids_the_clock")

    def test_libc_and_the_loader_probed_too(self) -> None:
        for oddity in ("finds_next", "blocks_faults", "jumps_out_of_faults"):
            self.assert_works("-m", "*", oddities(), oddity)

    def test_a_static_program(self) -> None:
        self.assert_works(build("oddities.c", "gcc -O2 -g -static"), "blocks_faults")

    def test_a_script_is_followed_to_the_program_that_it_runs(self) -> None:
        script = self.folder / "wrapper"
        script.write_text(f"#!/bin/sh\nexec {oddities()} finds_next\n")
        script.chmod(0o755)
        self.assert_works(script)
        self.assertNotIn("dash", {event.get("module") for event in self.events()})

    def test_sanitized_programs_reach_their_normal_end(self) -> None:
        kinds = [("clang", "memory"), *product(("gcc", "clang"), ("address,undefined", "thread"))]
        for compiler, sanitizer in kinds:
            program = build("oddities.c", f"{compiler} -O1 -g -fsanitize={sanitizer}")
            self.assert_works(program, "forks", calls=2)

    def test_no_follow_releases_a_child_with_its_code_restored(self) -> None:
        self.assert_works("--no-follow", oddities(), "forks")
        for engine in ENGINES:
            options = "--no-follow", "--engine", engine
            tracer = self.serve(CALLTAP, "record", *options, oddities(), "waits_in_child")
            self.assert_unmarked(children_of(program_of(tracer))[0])
            self.assertEqual(finish(tracer, "\n").stdout, "1\n")

    def test_unnamed_finds_a_function_that_has_no_symbol(self) -> None:
        program = self.folder / "nameless"
        run("objcopy", "-N", "work", build("oddities.c", "gcc -O2"), program)
        for options, calls in ((), 0), (("--unnamed",), 2):
            self.calltap("record", *options, program, "forks")
            names = self.calls_by_function()
            self.assertEqual(sum(names[name] for name in names if "nameless+0x" in name), calls)

    def test_a_filter_that_would_kill_for_our_calls_means_traps(self) -> None:
        program, user = self.share(oddities()), self.unprivileged()
        command: list[Word] = ["record", "-P", "work", program, "sandboxes", program, "finds_next"]
        result = run(self.share(CALLTAP), *command, cwd=self.folder, **user)
        self.assertEqual(result.stderr.count("seccomp filter"), 1, result.stderr)
        self.assertEqual(calls_of(self.events(), "work"), 1)

    def test_a_harmless_filter_that_we_share_still_means_jumps(self) -> None:
        program, user = self.share(oddities()), self.unprivileged()
        command: list[Word] = [self.share(CALLTAP), "record", "-P", "work", program, "finds_next"]
        run(program, "contains", *command, cwd=self.folder, **user)
        self.assertEqual(self.json("info")["jump_events"], 2)

    def test_it_keeps_its_input_environment_descriptors_and_signal_settings(self) -> None:
        script = "cat; env; ls /proc/self/fd; ulimit -n; grep '^Sig[BI]' /proc/self/status"
        native = run("sh", "-c", script, input="text\n", cwd=self.folder)
        traced = self.calltap("record", "sh", "-c", script, input="text\n")
        self.assertEqual(traced.stdout, native.stdout)

    def test_a_limit_on_file_size_still_means_jumps(self) -> None:
        limit = f"--fsize={4 << 20}"
        run("prlimit", limit, CALLTAP, "record", oddities(), "forks", cwd=self.folder)
        self.assertEqual(self.json("info")["trap_events"], 0)

    def test_its_status_and_its_signal_are_ours(self) -> None:
        self.calltap("record", "sh", "-c", "exit 42", status=42)
        killed = self.start(CALLTAP, "record", "sh", "-c", "kill -USR1 $$")
        self.assertEqual(killed.wait(60), -signal.SIGUSR1)


def has_raised_a_signal(pid: int) -> bool:
    """Whether it is stopped at the end of tgkill."""
    system_call = Path(f"/proc/{pid}/syscall").read_text().split()[0]
    return status_field(pid, "State") == "t" and system_call == "234"


class JobControl(ProcessTestCase):
    def test_a_program_that_stops_stays_stopped_until_it_is_continued(self) -> None:
        tracer = self.start(CALLTAP, "record", oddities(), "stops_itself")
        assert tracer.stdout
        pid = int(tracer.stdout.readline())
        wait_for(lambda: has_raised_a_signal(pid), "it to stop")
        self.assertIsNone(tracer.poll())
        os.kill(pid, signal.SIGCONT)
        self.assertEqual(finish(tracer).status, 0)

    def test_ctrl_z_and_fg_in_a_shell(self) -> None:
        terminal = Terminal(self)
        terminal.start("bash", "--norc", "-i")
        for engine in ENGINES:
            terminal.type(f"{CALLTAP} record --engine {engine} {oddities()} waits\n", "ready")
            terminal.type("\x1a", "Stopped")
            terminal.type("fg; echo status $?\n\n", "\n1\r\n")
            terminal.type("\x04", "status 0")
            self.assertEqual(calls_of(self.events(), "work"), 1)

    def test_after_sigterm_or_sighup_the_program_runs_on_and_gives_its_status(self) -> None:
        for engine, number in product(ENGINES, (signal.SIGTERM, signal.SIGHUP)):
            tracer = self.serve(CALLTAP, "record", "--engine", engine, oddities(), "waits")
            program = program_of(tracer)
            self.assertEqual(ask(tracer), "1")
            tracer.send_signal(number)
            self.assert_unmarked(program)
            self.assertEqual(ask(tracer), "2")
            self.assertEqual(finish(tracer, "").status, 0)
            self.assertEqual(calls_of(self.events(), "work"), 1)

    def test_after_a_closed_pipe_the_program_runs_on(self) -> None:
        tracer = self.serve(CALLTAP, oddities(), "waits")
        program = program_of(tracer)
        assert tracer.stderr
        tracer.stderr.close()
        wait_for(lambda: ask(tracer).isdigit() and not is_traced(program), "calltap to leave")
        self.assert_unmarked(program)
        self.assertTrue(ask(tracer).isdigit())

    def test_a_second_sigterm_ends_the_wait_but_not_before_the_trace_is_whole(self) -> None:
        tracer = self.serve(CALLTAP, "record", oddities(), "waits")
        holder = children_of(tracer.pid)[0]
        self.assertEqual(ask(tracer), "1")
        os.kill(holder, signal.SIGSTOP)
        for _ in range(2):
            tracer.terminate()
            wait_for(lambda: not int(status_field(tracer.pid, "ShdPnd"), 16), "it to take that")
        os.kill(holder, signal.SIGCONT)
        self.assertEqual(tracer.wait(60), -signal.SIGTERM)
        self.assertEqual(self.calltap("replay").stderr, "")
        self.assertEqual(ask(tracer), "2")

    def test_a_static_program_with_no_start_hook_has_its_trace_at_once(self) -> None:
        program = build("oddities.c", "gcc -O2 -static -s")
        self.serve(CALLTAP, "record", program, "waits")
        wait_for((self.folder / "calltap.data").exists, "the trace to get its name")

    def test_after_kill_9_the_program_runs_on(self) -> None:
        tracer = self.serve(CALLTAP, "record", "--engine", "trap", oddities(), "waits")
        program = program_of(tracer)
        tracer.kill()
        self.assert_unmarked(program)
        self.assertEqual(ask(tracer), "1")


def allow_cores() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (most, most))


class Crashes(ProcessTestCase):
    def test_the_report_has_the_signal_the_place_the_backtrace_and_the_last_calls(self) -> None:
        for command in (["record"], ["record", "--engine", "trap"], ["run"], ["-o", "tree.txt"]):
            report = self.calltap(*command, oddities(), "crashes", status=139).stderr
            self.assertIn("SIGSEGV", report)
            self.assertRegex(report, r"#0 .*peek .*at \S*oddities.c:\d+\n#1 .*crashes ")
            self.assertRegex(report, r"work\(x = 1\) = 1;\n.*peek\(address = NULL\)")

    def test_the_first_process_of_a_pid_namespace_still_dies_of_its_fault(self) -> None:
        command: list[Word] = ["unshare", "--map-root-user", "--pid", "--fork"]
        command += [oddities(), "crashes"]
        status = run(*command, status=None).status
        for engine in ENGINES:
            report = self.calltap("record", "--engine", engine, *command, status=status).stderr
            self.assertRegex(report, r"(?s)SIGSEGV.*#0 .*peek ")

    def test_a_core_file_is_written_if_it_would_be_untraced(self) -> None:
        def cores(*command: Word) -> int:
            run(*command, "crashes", status=139, cwd=self.folder, preexec_fn=allow_cores)
            found = list(self.folder.glob("core*"))
            for core in found:
                self.assertIn(b"oddities", core.read_bytes())
                self.assertLess(core.stat().st_size, 32 << 20)
                core.unlink()
            return len(found)

        untraced = cores(oddities())
        for engine in ENGINES:
            self.assertEqual(cores(CALLTAP, "record", "--engine", engine, oddities()), untraced)

    def test_a_second_thread_of_an_attached_program_aborts(self) -> None:
        for engine in ENGINES:
            server = self.serve(oddities(), "ends_first_thread")
            tracer = self.attach("record", "--engine", engine, "-p", server.pid)
            self.assertEqual(ask(server), "1")
            server.send_signal(signal.SIGABRT)
            report = finish(tracer).stderr
            self.assertRegex(report, r"(?s)SIGABRT.*#0 .*#\d+ .*outlive .*work\(x = 1\) = 1;")
            self.assertEqual(server.wait(60), -signal.SIGABRT)


class Errors(ProcessTestCase):
    def test_no_such_program(self) -> None:
        self.assertIn("no such program", self.calltap("./absent", status=127).stderr)

    def test_not_executable(self) -> None:
        (self.folder / "text").write_text("text")
        self.assertIn("chmod +x", self.calltap("./text", status=126).stderr)

    def test_a_folder_and_a_script_with_no_interpreter(self) -> None:
        self.assertIn("it is a directory", self.calltap("./", status=126).stderr)
        (self.folder / "script").write_text("#!/bin/sh\r\n")
        (self.folder / "script").chmod(0o755)
        self.assertIn("interpreter is missing", self.calltap("./script", status=127).stderr)

    def test_a_program_that_may_be_run_but_not_read(self) -> None:
        program, user = self.share(oddities()), self.unprivileged()
        program.chmod(0o111)
        result = run(self.share(CALLTAP), program, status=125, **user)
        self.assertIn("may be run but not read", result.stderr)

    def test_ptrace_forbidden(self) -> None:
        result = run("strace", "-f", "-o", os.devnull, CALLTAP, "true", status=125)
        self.assertIn("ptrace is forbidden", result.stderr)

    def test_a_32_bit_program_is_refused_and_a_32_bit_child_runs_untraced(self) -> None:
        source = self.folder / "small.s"
        source.write_text(".globl _start\n_start: mov $1, %eax; mov $7, %ebx; int $0x80\n")
        program = build(source, "gcc -m32 -nostdlib -static")
        self.assertIn("32-bit", self.calltap("record", program, status=125).stderr)
        self.assertIn("32-bit", self.calltap("record", "env", program, status=7).stderr)

    def test_a_shadow_stack_is_refused_and_a_child_with_one_runs_untraced(self) -> None:
        command: list[Word] = [build("oddities.c", "gcc -O2 -g -static"), "asks_for_shadow_stack"]
        self.assertIn("hwcaps=-SHSTK", self.calltap("record", *command, status=125).stderr)
        self.assertIn("runs on untraced", self.calltap("record", "env", *command).stderr)
        self.assertEqual(calls_of(self.events(), "work"), 0)

    def test_a_set_uid_program_is_refused_and_a_set_uid_child_keeps_its_privileges(self) -> None:
        if os.geteuid() != 0:
            self.skipTest("only root can make a program set-uid to another user")
        program, user = self.share(Path("/usr/bin/id")), self.unprivileged()
        program.chmod(0o4755)
        calltap = self.share(CALLTAP)
        self.assertIn("set-uid", run(calltap, program, status=125, **user).stderr)
        result = run(calltap, "-P", "main", "env", program, "-u", stdin=subprocess.DEVNULL, **user)
        self.assertEqual(result.stdout, run(program, "-u", **user).stdout)
        self.assertIn("set-uid", result.stderr)
