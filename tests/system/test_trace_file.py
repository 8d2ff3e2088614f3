"""The trace file, and how calls nest on unusual stacks, through the real commands."""

from __future__ import annotations

import os
import resource
import signal
import stat
import subprocess
from collections import Counter
from pathlib import Path

from support import CALLTAP, ROOT, TestCase, build, call_tree, finish, parse_jsonl, run, wait_for

STEPS = "stacks/steps.c"


class TraceFile(TestCase):
    @property
    def trace(self) -> Path:
        return self.folder / "calltap.data"

    def record_steps(self, depth: int, calls: int, *options: str) -> None:
        self.calltap("record", "--no-libcalls", *options, build(STEPS), depth, calls)

    def assert_steps_are_a_prefix(self, status: int) -> str:
        """Checks that the trace has the first of the steps, with their values. Gives stderr."""
        result = self.calltap("export", "--format", "jsonl", status=status)
        events = parse_jsonl(result.stdout)
        enters = [event for event in events if event["event"] == "enter"]
        numbers = [int(event["args"][0]["value"]) for event in enters[2:]]
        self.assertGreater(len(numbers), 100)
        self.assertEqual(numbers, list(range(len(numbers))))
        self.assertEqual(sum(event["event"] == "exit" for event in events), len(enters))
        self.assertEqual((events[-1]["function"], events[-1]["how"]), ("main", "unfinished"))
        return result.stderr

    def test_a_trace_of_the_first_release_still_reads(self) -> None:
        sample = ROOT / "tests" / "samples" / "version1.data"
        self.assertEqual(
            call_tree(self.events(sample), values=True),
            "main() = 0\n"
            "  scale(v = {x = 1.5, y = -2}, by = 2) = {x = 3, y = -4}\n"
            "  greet(name = \"world\", how = LOUD, mark = '!') = true\n"
            '    printf("%s %d%c\\n", "world", 1, \'!\') = 9\n'
            '  count(text = "text", list = {items = {1, 2, 3}}) = 7\n'
            '  open("missing", O_RDONLY|O_CLOEXEC) = -1 ENOENT (No such file or directory)\n'
            "  apply(function = &fail, code = 7) [unwound]\n"
            "    fail(code = 7) [unwound]\n"
            "main() [unfinished]\n",
        )
        self.assertEqual(self.json("info", sample)["calls"], 8)

    def test_a_trace_is_private_and_the_last_one_is_kept(self) -> None:
        self.record_steps(0, 1)
        first = self.trace.read_bytes()
        self.assertEqual(stat.S_IMODE(self.trace.stat().st_mode), 0o600)

        self.calltap("record", "./missing", status=127)
        self.assertEqual(os.listdir(self.folder), ["calltap.data"])
        self.assertEqual(self.trace.read_bytes(), first)

        self.record_steps(0, 2)
        self.assertEqual((self.folder / "calltap.data.old").read_bytes(), first)
        self.assertEqual(self.json("info")["calls"], 4)

        second = self.trace.read_bytes()
        for _ in range(2):
            self.record_steps(0, 3)
            self.assertEqual((self.folder / "calltap.data.old").read_bytes(), second)
            self.assertEqual(sorted(os.listdir(self.folder)), ["calltap.data", "calltap.data.old"])
            self.trace.unlink()

    def test_a_symbolic_link_stays_and_a_device_is_written_directly(self) -> None:
        (self.folder / "real").touch()
        self.trace.symlink_to("real")
        self.record_steps(0, 1)
        self.assertTrue(self.trace.is_symlink())
        self.assertEqual(self.json("info", "real")["calls"], 3)

        self.record_steps(0, 1, "-o", os.devnull)
        self.assertTrue(Path(os.devnull).is_char_device())

    def test_a_trace_that_cannot_be_stored_is_refused_and_costs_no_other(self) -> None:
        self.record_steps(0, 1)
        first = self.trace.read_bytes()
        (self.folder / "calltap.data.old").mkdir()
        for path, reason in (
            ("missing/trace", "cannot create missing/trace: No such file or directory"),
            (".", "cannot write the trace to .: Is a directory"),
            ("calltap.data", "cannot keep the last trace as calltap.data.old: Is a directory"),
        ):
            result = self.calltap("record", "-o", path, build(STEPS), 0, 2, status=125)
            self.assertIn(reason, result.stderr)
        self.assertEqual(sorted(os.listdir(self.folder)), ["calltap.data", "calltap.data.old"])
        self.assertEqual(self.trace.read_bytes(), first)

    def test_a_terminal_is_neither_given_a_trace_nor_asked_for_one(self) -> None:
        for end in (ends := os.openpty()):
            self.addCleanup(os.close, end)
        result = self.calltap("record", "-o", "-", build(STEPS), 0, 1, stdout=ends[1], status=125)
        self.assertIn("will not be written to a terminal", result.stderr)
        result = self.calltap("replay", "-", stdin=ends[1], status=1)
        self.assertIn("is a terminal, not a trace", result.stderr)

    def test_a_call_without_values_takes_under_a_tenth_of_32_bytes(self) -> None:
        self.record_steps(0, 1_000_000, "--no-values")
        self.assertEqual(self.json("info")["calls"], 1_000_002)
        self.assertLess(self.trace.stat().st_size, 3_200_000)

    def test_a_trace_reads_the_same_from_a_pipe(self) -> None:
        self.record_steps(3, 200_000)
        for command in ("replay", "replay --tail 5", "report", "info --format json"):
            with self.subTest(command):
                script = f'cat calltap.data | "$0" {command} -'
                piped = run("sh", "-c", script, CALLTAP, cwd=self.folder).stdout
                script = f'"$0" {command} - < calltap.data'
                direct = run("sh", "-c", script, CALLTAP, cwd=self.folder).stdout
                self.assertEqual(piped.count("\n"), direct.count("\n"))
                self.assertEqual(piped[-300:], direct[-300:])

    def test_a_cut_trace_gives_what_came_before_and_says_where_it_stopped(self) -> None:
        self.record_steps(0, 100_000)
        os.truncate(self.trace, self.trace.stat().st_size // 2)
        self.assertIn("cut short at byte", self.assert_steps_are_a_prefix(0))

    def test_a_damaged_trace_gives_what_came_before_and_fails(self) -> None:
        self.record_steps(0, 100_000)
        contents = bytearray(self.trace.read_bytes())
        contents[len(contents) // 2] ^= 1
        self.trace.write_bytes(contents)
        self.assertIn("damaged at byte", self.assert_steps_are_a_prefix(1))

    def test_a_full_disk_is_an_error_and_leaves_a_readable_trace(self) -> None:
        def limit_files() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

        command = ("record", "--no-libcalls", build(STEPS), 0, 3_000_000)
        result = self.calltap(*command, preexec_fn=limit_files, status=125)
        self.assertIn("cannot write the trace to calltap.data: File too large", result.stderr)
        self.assert_steps_are_a_prefix(0)

    def test_a_recording_that_is_killed_has_what_the_program_did_until_then(self) -> None:
        command = ("record", "--no-libcalls", build(STEPS), 0, 5000, "wait")
        recording = self.start(CALLTAP, *command, stdin=subprocess.PIPE)
        wait_for(lambda: self.trace.exists() and self.json("info")["calls"] == 5002, "the calls")

        holder = Path(f"/proc/{recording.pid}/task/{recording.pid}/children").read_text()
        os.kill(int(holder), signal.SIGKILL)
        finish(recording)
        self.assertIn("cut short", self.assert_steps_are_a_prefix(0))

    def test_the_last_calls_come_under_a_deep_stack_with_its_arguments(self) -> None:
        self.record_steps(50_000, 3_000_000)
        events = self.events("--tail", "1")
        enters = [event for event in events if event["event"] == "enter"]
        self.assertEqual([event["depth"] for event in enters], list(range(50_003)))
        self.assertEqual(enters[1]["args"][0], {"name": "depth", "value": "50000"})
        self.assertEqual(enters[-1]["args"], [{"name": "number", "value": "2999999"}])
        self.assertEqual({event["how"] for event in events if "how" in event}, {"return"})


class Stacks(TestCase):
    def test_coroutines_keep_their_calls_as_they_move_between_threads(self) -> None:
        events = self.record("--no-libcalls", build("stacks/wandering.c"))
        calls = [event for event in events if event["event"] in ("enter", "exit")]
        self.assertEqual(
            Counter((call["function"], call["depth"], call.get("how")) for call in calls),
            {
                ("main", 0, None): 1,
                ("main", 0, "return"): 1,
                ("work", 0, None): 4,
                ("work", 0, "return"): 4,
                ("resume", 1, None): 16000,
                ("resume", 1, "return"): 16000,
                ("wander", 0, None): 8,
                ("wander", 0, "unfinished"): 8,
                ("suspend", 1, None): 16000,
                ("suspend", 1, "return"): 15992,
                ("suspend", 1, "unfinished"): 8,
            },
        )

    def test_goroutines_keep_their_calls_in_order_as_they_move_between_threads(self) -> None:
        patterns = "-P", "main.turn", "-P", "main.echo"
        events = self.record(*patterns, build("stacks/yielding.go"))
        turns: dict[str, list[tuple[str, int]]] = {}
        for event in events:
            if event["event"] == "enter":
                number = event["args"][0]["value"]
            elif event["event"] == "exit":
                number = event["value"]
            else:
                continue
            turns.setdefault(number, []).append((event["event"], event["depth"]))
        order = [("enter", 0), *[("enter", 1), ("exit", 1)] * 2, ("exit", 0)]
        self.assertEqual(turns, {str(number): order for number in range(30_000)})

    def test_calls_past_the_limit_of_depth_are_counted_as_lost(self) -> None:
        def allow_a_deep_stack() -> None:
            resource.setrlimit(resource.RLIMIT_STACK, (1 << 28, 1 << 28))

        command = "record", "--no-libcalls", "--no-values", build(STEPS), 4_500_000, 1
        self.calltap(*command, preexec_fn=allow_a_deep_stack)
        info = self.json("info")
        self.assertGreaterEqual(info["calls"], 1 << 21)
        self.assertEqual(info["calls"] + info["lost_events"] // 2, 4_500_003)
        self.assertIn("more calls were open at once than the limit", " ".join(info["notes"]))

    def test_coroutines_that_switch_by_their_own_assembly_have_their_own_stacks(self) -> None:
        program = build("stacks/own_switch.c")
        for options, depth in ((("-U", "transfer"), 2), ((), 3)):
            events = self.record("--no-libcalls", *options, program)
            exits = [event for event in events if event["event"] == "exit"]
            self.assertEqual(max(event["depth"] for event in exits), depth - 1)
            self.assertEqual(
                Counter(
                    (event["function"], event["depth"], event["how"])
                    for event in exits
                    if event["function"] != "transfer"
                ),
                {
                    ("main", 0, "return"): 1,
                    ("resume", 1, "return"): 30,
                    ("wander", 0, "unfinished"): 3,
                    ("suspend", 1, "return"): 27,
                    ("suspend", 1, "unfinished"): 3,
                },
            )

    def test_a_handler_on_a_stack_in_mains_frame_may_return_or_jump(self) -> None:
        for engine in ("auto", "trap"):
            program = build("stacks/handler_jump.c")
            self.assertEqual(
                call_tree(self.record("--no-libcalls", "--engine", engine, program)),
                "main\n"
                "  provoke\n"
                "    handler\n"
                "  provoke [unwound]\n"
                "    handler [unwound]\n"
                "  recover\n",
            )

    def test_a_loop_of_tail_calls_loses_no_call(self) -> None:
        self.calltap("record", "--no-values", build("stacks/ping_pong.c"))
        calls = self.calls_by_function()
        self.assertEqual(calls, {"main": 1, "ping": 3_000_001, "pong": 3_000_000})
        self.assertEqual(self.json("info")["lost_events"], 0)
