"""Programs that stop, fork, exec, wait and handle signals at the worst moment for a tracer."""

from __future__ import annotations

import os
from typing import Any

from processes import ENGINES, ProcessTestCase, calls_of, children_of, is_traced
from support import CALLTAP, Word, build, finish, run

ROUNDS = 1000


class Races(ProcessTestCase):
    def assert_survives(self, race: str, *wrapper: Word, **options: Any) -> None:
        """It ends with 0 on both engines, with not a word from calltap and no call missing."""
        self.folder.chmod(0o777)
        library = self.share(build("races.c", "gcc -O2 -g -shared -fPIC")).rename(
            self.folder / "library.so"
        )
        calltap, program = self.share(CALLTAP), self.share(build("races.c"))
        for engine in ENGINES:
            with self.subTest(engine=engine):
                command: list[Word] = [*wrapper, calltap, "record", "--engine", engine]
                command += ["--no-libcalls", program, race, library]
                self.assertEqual(run(*command, cwd=self.folder, **options).stderr, "")
                self.assertEqual(self.calls_by_function()["work"], ROUNDS)

    def test_a_signal_at_sigaction_does_not_hide_the_new_handler(self) -> None:
        self.assert_survives("changes_actions_under_signals")

    def test_a_handler_works_while_another_thread_blocks_its_signal(self) -> None:
        self.assert_survives("handles_what_others_block")

    def test_a_handler_works_as_another_thread_first_blocks_its_signal(self) -> None:
        self.assert_survives("handles_as_another_first_blocks")

    def test_sigaction_reports_a_handler_that_another_thread_blocks(self) -> None:
        self.assert_survives("asks_for_what_others_block")

    def test_threads_that_ignore_sigtrap_miss_no_trap(self) -> None:
        self.assert_survives("ignores_traps_in_threads")

    def test_ignoring_sigtrap_discards_no_trap_of_another_thread(self) -> None:
        self.assert_survives("ignores_traps_again_and_again")

    def test_a_child_shares_no_memory_with_its_parent(self) -> None:
        self.assert_survives("forks_in_private", **self.unprivileged())

    def test_a_child_keeps_a_handler_that_another_thread_blocks(self) -> None:
        self.assert_survives("forks_while_others_block")

    def test_sigcont_cancels_a_stop_that_came_inside_a_stub(self) -> None:
        self.assert_survives("is_stopped_while_busy")

    def test_sigcont_cancels_a_stop_that_came_during_patching(self) -> None:
        self.assert_survives("is_stopped_while_loading")

    def test_timeouts_end_under_a_stream_of_ignored_signals(self) -> None:
        self.assert_survives("times_out_under_ignored_signals")

    def test_timeouts_end_while_libraries_come_and_go(self) -> None:
        self.assert_survives("times_out_while_loading")

    def test_a_temporary_signal_mask_survives_patching(self) -> None:
        self.assert_survives("suspends_while_loading")

    def test_a_stack_overflow_reaches_its_handler(self) -> None:
        self.assert_survives("overflows_its_stack")

    def test_a_thread_execs_while_others_fork_and_load(self) -> None:
        self.assert_survives("execs_in_turmoil")

    def test_a_process_is_killed_while_it_forks_and_loads(self) -> None:
        self.assert_survives("is_killed_in_turmoil")

    def test_an_undumpable_process_and_its_child_are_traced(self) -> None:
        self.assert_survives("hides_and_forks", **self.unprivileged())

    def test_root_without_the_ptrace_capability_follows_a_change_of_user(self) -> None:
        if os.geteuid() != 0:
            self.skipTest("only root can change its user")
        self.assert_survives("hides_and_forks", "setpriv", "--bounding-set=-sys_ptrace")

    def test_a_sleep_is_not_shortened_by_the_stops_within_it(self) -> None:
        library = build("races.c", "gcc -O2 -g -shared -fPIC")
        self.calltap("record", build("races.c"), "times_out_while_loading", library)
        totals = {row["function"]: row["total_ns"] for row in self.json("report")}
        self.assertGreater(totals["nanosleep"], 90_000_000)

    def test_children_that_are_born_while_we_plan_are_attached_too(self) -> None:
        server = self.serve(build("races.c"), "keeps_forking")
        tracer = self.attach("record", "-p", server.pid, "--children")
        self.assertEqual([pid for pid in children_of(server.pid) if not is_traced(pid)], [])
        self.detach(tracer)

    def test_attaching_in_the_midst_of_exec(self) -> None:
        server = self.start(build("races.c"), "keeps_execing")
        for _ in range(20):
            self.calltap("record", "-p", server.pid, "--duration", "1ms")
        self.assertIsNone(server.poll())

    def test_a_thread_that_is_half_made_as_we_attach_is_traced(self) -> None:
        program = build("slow_clone.c")
        if run(program, "check", status=None).status != 0:
            self.skipTest("the kernel gives no userfaultfd, or no pidfd for a thread")
        server = self.serve(program)
        tracer = self.attach("record", "-p", server.pid)
        self.assertEqual(finish(server, "\n").status, 0)
        self.assertEqual(finish(tracer).status, 0)
        self.assertEqual(calls_of(self.events(), "work"), 1)
