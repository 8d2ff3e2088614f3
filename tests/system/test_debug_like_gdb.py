"""The same scripts through gdb and calltap give the same stops, frames and values."""

from __future__ import annotations

import re
from pathlib import Path

from support import TestCase, build, run

C_BUILDS = [f"{compiler} {level} -g" for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]
CPP_BUILDS = [f"{name} {level} -g" for name in ("g++", "clang++") for level in ("-O0", "-O2")]

FRAME = re.compile(
    r"(?:(#\d+) +|((?:Temporary b|B)reakpoint \d+)(?:\.\d+)?, )?(?:0x\w+ in )?"
    r"([\w:<> ]+) \((.*)\) at (?:\S*/)?(\S+:\d+)$"
)
SOURCE_LINE = re.compile(r"(?:0x\w+\t)?(\d+)\t")
VALUE = re.compile(r"(?:Value returned is )?\$\d+ = .*|(?:Old|New) value = .*|\w+ = .*")
ENDING = re.compile(r"\[Inferior 1 \(process \d+\) (.*)\]")


def plain_values(text: str) -> str:
    """Takes out what gdb adds to a value, and the addresses, which differ with the environment."""
    text = re.sub(r", \w+@entry=[^,]*", "", text)
    text = re.sub(r"=\w+@entry=", "=", text)
    text = re.sub(r"\([\w :]+ \*+\) (?=0x)|0x\w+ (?=\")", "", text)
    text = re.sub(r"0x\w{9,}(?: <[^>]*>)?", "ADDRESS", text)
    text = re.sub(r"(shape ?= ?)(?:\.\.\.|@?ADDRESS.*|\{.*)", r"\1OBJECT", text)
    return text.replace(" = ", "=")


def essence(output: str) -> list[str]:
    """The stops, frames and values of a session."""
    found = []
    for line in output.splitlines():
        if "__libc_start" in line:
            break
        if line.startswith("Run till exit"):
            continue
        if frame := FRAME.match(line):
            number, hit, function, arguments, place = frame.groups()
            found.append(f"{number or hit or ''} {function} ({plain_values(arguments)}) {place}")
        elif other := SOURCE_LINE.match(line) or ENDING.match(line):
            found.append(other[1])
        elif VALUE.fullmatch(line):
            found.append(plain_values(line))
    return found


class LikeGdb(TestCase):
    def compare_on(self, program: Path, script: Path) -> None:
        # With the C library's debug file, gdb would step into code whose source is not there.
        settings = ["-nx", "-iex", "set debug-file-directory", "-iex", "set debuginfod enabled off"]
        gdb = run("gdb", "--batch", *settings, "-x", script, program, status=None)
        ours = self.calltap("debug", "--batch", "-x", script, program, status=None)
        expected = essence(gdb.stdout)
        self.assertGreater(len(expected), 4)
        self.assertEqual("\n".join(essence(ours.stdout)), "\n".join(expected))

    def compare(self, source: str, builds: list[str], *commands: str) -> None:
        script = self.folder / "script"
        script.write_text("".join(f"{command}\n" for command in commands))
        for compiler in builds:
            with self.subTest(compiler):
                self.compare_on(build(f"debug/{source}", compiler), script)

    def test_breakpoints_give_the_same_frames_and_values(self) -> None:
        self.compare(
            "inventory.c", C_BUILDS,
            "break audit", "tbreak factorial if n == 1", "ignore 1 1", "run", "frame",
            "info args", "print *item", "print item->price * limit", "print/x stock[1].count",
            "finish", "delete 1", "continue", "backtrace", "up 2", "print n", "print per_thread",
            "finish", "set var audits = 40", "print audits + $1.count", "continue",
        )  # fmt: skip

    def test_a_tail_call_leaves_the_same_frame(self) -> None:
        # gdb 13 cannot read what clang says of its tail calls.
        self.compare("inventory.c", ["gcc -O2 -g"], "break audit", "run", "backtrace", "finish")

    def test_an_overwritten_argument_is_recovered_from_its_caller_alike(self) -> None:
        commands = ["break running_sum.c:9 if number == 2", "run", "print number", "up", "continue"]
        self.compare("running_sum.c", ["gcc -O2 -g"], *commands)

    def test_lines_and_inlined_calls_stop_alike(self) -> None:
        self.compare(
            "inventory.c", C_BUILDS,
            "break inventory.c:21", "break inventory.c:30", "run", "backtrace 2", "print sink",
            "up", "print limit", "disable 1", "continue", "print below", "continue", "bt 2",
        )  # fmt: skip

    def test_next_stops_at_the_same_lines(self) -> None:
        self.compare("inventory.c", C_BUILDS, "break main", "run", *["next"] * 10)

    def test_step_goes_through_the_same_calls(self) -> None:
        self.compare("inventory.c", C_BUILDS, "tbreak audit_loosely", "run", *["step"] * 36)

    def test_until_and_advance_end_at_the_same_lines(self) -> None:
        self.compare(
            "inventory.c", C_BUILDS,
            "tbreak audit", "run", "until", "advance 38", "tbreak factorial", "continue",
            "until 31", "backtrace",
        )  # fmt: skip

    def test_a_watchpoint_sees_the_same_changes(self) -> None:
        self.compare(
            "inventory.c", C_BUILDS,
            "break main", "run", "watch audits", "continue", "continue", "condition 2 audits > 5",
            "continue",
        )  # fmt: skip

    def test_methods_overloads_and_templates_stop_alike(self) -> None:
        self.compare(
            "shapes.cpp", CPP_BUILDS,
            "break scale", "break geometry::Square::area", "break checked<int>", "run", "finish",
            "continue", "backtrace", "print side", "print this->sides", "print built", "finish",
            "continue", "info args", "continue", "print by", "delete", "continue",
        )  # fmt: skip

    def test_next_goes_over_the_same_methods(self) -> None:
        self.compare("shapes.cpp", CPP_BUILDS, "break main", "run", *["next"] * 3)

    def test_step_goes_through_the_same_methods(self) -> None:
        self.compare("shapes.cpp", CPP_BUILDS, "break measure", "run", "delete", *["step"] * 12)

    def test_a_throw_is_caught_in_the_same_frames(self) -> None:
        self.compare(
            "shapes.cpp", CPP_BUILDS,
            "catch throw", "run", "up", "up", "print geometry::built", "up", "continue",
        )  # fmt: skip
