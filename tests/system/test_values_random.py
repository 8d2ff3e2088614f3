"""Every value of a random prototype is traced as it was passed or returned.

SEEDS=1-50 in the environment runs those seeds instead of the usual one.
"""

from __future__ import annotations

import os
import re

import support
from random_prototypes import Function, generate

FUNCTIONS = 80
GONE = "<optimized out>"


def seeds() -> range:
    first, _, last = os.environ.get("SEEDS", "1").partition("-")
    return range(int(first), int(last or first) + 1)


def agrees(traced: str | None, expected: str, may_be_unknown: bool) -> bool:
    if traced == expected or not may_be_unknown:
        return traced == expected
    known_parts = [re.escape(part) for part in (traced or GONE).split(GONE)]
    return re.fullmatch(".+".join(known_parts), expected) is not None


def disagreements(function: Function, enter: support.Event, exit: support.Event) -> list[str]:
    traced = {argument.get("name"): argument["value"] for argument in enter["args"]}
    traced["result"] = exit.get("value")
    wanted = {f"p{i}": value for i, (_, value) in enumerate(function.parameters)}
    if function.result:
        wanted["result"] = function.result[1]
    return [
        f"{function.name} {name}: {traced.get(name)} instead of {value.shown}"
        for name, value in wanted.items()
        if not agrees(traced.get(name), value.shown, function.is_static)
    ]


class RandomPrototypes(support.TestCase):
    def check(self, compiler: str) -> None:
        for seed in seeds():
            source, functions = generate(seed, FUNCTIONS)
            (self.folder / "random.c").write_text(source)
            for level in ("-O0", "-O2", "-Os"):
                support.run(compiler, level, "-g", "-w", "random.c", cwd=self.folder)
                for engine in ("auto", "trap"):
                    with self.subTest(seed=seed, level=level, engine=engine):
                        events = self.record(f"--engine={engine}", "-Pf*", "./a.out")
                        self.compare(functions, events)

    def compare(self, functions: list[Function], events: list[support.Event]) -> None:
        calls = [event for event in events if event["event"] in ("enter", "exit")]
        self.assertEqual([e["function"] for e in calls[::2]], [f.name for f in functions])
        problems = map(disagreements, functions, calls[::2], calls[1::2])
        self.assertEqual("", "\n".join(line for lines in problems for line in lines))

    def test_values_built_by_gcc_are_those_that_were_passed(self) -> None:
        self.check("gcc")

    def test_values_built_by_clang_are_those_that_were_passed(self) -> None:
        self.check("clang")
