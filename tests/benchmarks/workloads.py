"""The programs that are traced."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Sequence

from bench import DEADLINE_SECONDS, Bench, Failure
from support import Word, build, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
PYTHON = Path("/usr/bin/python3")


@dataclass
class Workload:
    """A command line, and the calls that are known to be in it, by function."""

    program: Path
    arguments: Sequence[Word] = ()
    known_calls: dict[str, int] = field(default_factory=dict)
    has_separate_debug_file: bool = False

    def command(self) -> list[Word]:
        return [self.program, *self.arguments]

    def with_debug_file_merged(self, bench: Bench) -> list[Word]:
        """For uftrace, which finds no separate debug file."""
        if not self.has_separate_debug_file:
            return self.command()
        notes = run("eu-readelf", "--notes", self.program).stdout
        build_id = "".join(re.findall(r"Build ID: (\w+)", notes))
        debug_file = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
        if not debug_file.exists():
            raise Failure(f"the debug file of {self.program} is not installed")
        merged = bench.folder / self.program.name
        if not merged.exists():
            run("eu-unstrip", "-o", merged, self.program, debug_file)
            merged.chmod(0o755)
        return [merged, *self.arguments]


def installed(program: str | Path, *arguments: Word) -> Workload:
    return Workload(Path(program), arguments, has_separate_debug_file=True)


def trivial() -> Workload:
    return Workload(build(PROGRAMS / "trivial.c"), known_calls={"main": 1})


def fib(n: int) -> Workload:
    calls = [1, 1]
    while len(calls) <= n:
        calls.append(calls[-1] + calls[-2] + 1)
    return Workload(build(PROGRAMS / "fib.c"), [n], {"fib": calls[n]})


def fib_size(bench: Bench, n: int) -> int:
    """fib(N - 5) makes about a tenth of the calls."""
    return n - 5 * bench.is_quick


def threads(count: int, calls_each: int) -> Workload:
    program = build(PROGRAMS / "threads.c")
    return Workload(program, [count, calls_each], {"step": count * calls_each})


def children(count: int) -> Workload:
    return Workload(build(PROGRAMS / "children.c"), [count], {"step": count})


def busy_waits() -> Workload:
    return Workload(build(PROGRAMS / "busy_waits.c"))


def many_functions(bench: Bench, count: int) -> Workload:
    """Each function is called once. It is built without optimisation, which would take minutes."""
    source = bench.folder / f"functions_{count}.c"
    source.write_text(
        "".join(f"long f{i}(long x) {{ return x & 1 ? x + {i} : x / 2; }}\n" for i in range(count))
        + f"long (*const all[])(long) = {{{', '.join(f'f{i}' for i in range(count))}}};\n"
        + f"int main(void) {{ long x = 1; for (int i = 0; i < {count}; i++) x = all[i](x); }}\n"
    )
    program = source.with_suffix("")
    run("gcc", "-g", "-o", program, source, deadline=DEADLINE_SECONDS)
    return Workload(program, known_calls={f"f{i}": 1 for i in range(count)})


def sqlite(bench: Bench, rows: int = 30_000) -> Workload:
    program = build(PROGRAMS / "sqlite.c", libraries="-l:libsqlite3.a -lm")
    return Workload(program, [bench.size(rows)])


def cpython(bench: Bench) -> Workload:
    return installed(PYTHON, "-I", PROGRAMS / "records.py", bench.size(50_000))


def lua(bench: Bench) -> Workload:
    return installed("/usr/bin/lua5.4", PROGRAMS / "words.lua", bench.size(15_000))


def cpp(bench: Bench) -> Workload:
    return Workload(build(PROGRAMS / "concordance.cpp"), [bench.size(30_000)])


def rust(bench: Bench) -> Workload:
    return Workload(build(PROGRAMS / "ranking.rs"), [bench.size(60_000)])


def perl(bench: Bench) -> Workload:
    return installed("/usr/bin/perl", PROGRAMS / "words.pl", bench.size(20_000))


def assembler(bench: Bench) -> Workload:
    source = bench.folder / "input.s"
    block = "f{0}: mov {0}(%rdi), %rax\n cmp ${0}, %rax\n jb f{1}\n call g{1}\n ret\n"
    source.write_text("".join(block.format(i, i // 2) for i in range(bench.size(60_000))))
    return installed("/usr/bin/x86_64-linux-gnu-as", source, "-o", bench.folder / "output.o")
