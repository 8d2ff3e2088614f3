"""Values where the compiler has a convention of its own: a value is right, or it is unknown."""

from __future__ import annotations

import itertools
import os
import random
import re
from dataclasses import dataclass

from support import Event, TestCase, build, call_tree, run

SEEDS = range(int(os.environ.get("CALLTAP_SEEDS", "1")))
GONE = "<optimized out>"
INTEGERS = ["short", "int", "unsigned", "long"]
FLOATS = ["float", "double"]
HABITS = ["read"] * 4 + ["unused", "overwritten", "escapes", "constant", "pointed at"]
PRELUDE = """
volatile int zero;
void *volatile escaped;
#define SINK(x) do { volatile __typeof__(x) sink = x; (void)sink; } while (0)
"""


@dataclass
class Type:
    name: str
    members: list[Type]

    def value(self, dice: random.Random, offset: str = " + zero") -> tuple[str, str]:
        """A random value, as C writes it and as calltap prints it."""
        if self.members:
            values = [member.value(dice, offset) for member in self.members]
            written = ", ".join(value[0] for value in values)
            printed = ", ".join(f"m{i} = {value[1]}" for i, value in enumerate(values))
            return f"({self.name}){{{written}}}", f"{{{printed}}}"
        if self.name == "_Bool":
            bit = dice.randrange(2)
            return f"{bit}{offset}", ["false", "true"][bit]
        is_float = "float" in self.name or "double" in self.name
        number = str(dice.randrange(100, 30000)) + ".5" * is_float
        return f"{number}{offset}", number

    def reads(self, name: str) -> str:
        fields = [member.reads(f"{name}.m{i}") for i, member in enumerate(self.members)]
        return "".join(fields) or f"SINK({name}); "


@dataclass
class Call:
    """What a call was given and gave back. None is a pointer, which may be any."""

    arguments: list[str | None]
    result: str
    must_be_known: list[bool]
    result_must_be_known: bool


class Program:
    """Functions that tempt an optimizer: local ones, with idle parameters and ignored results."""

    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.text, self.main = PRELUDE, ""
        self.calls: list[Call] = []
        scalars = INTEGERS + FLOATS + ["_Bool", "long double", "__int128"]
        self.types = [Type(name, []) for name in scalars + INTEGERS + FLOATS]
        for number in range(6):
            names = self.dice.choices(INTEGERS + FLOATS, k=self.dice.randrange(1, 5))
            members = "".join(f"{name} m{i}; " for i, name in enumerate(names))
            self.text += f"struct s{number} {{ {members}}};\n"
            self.types.append(Type(f"struct s{number}", [Type(name, []) for name in names]))
        for number in range(60):
            self.add_function(f"f{number}")
        self.text += f"int main(void) {{\n{self.main}return 0; }}\n"

    def statement(self, name: str, kind: Type, habit: str) -> str:
        return {
            "unused": "",
            "overwritten": f"SINK(zero); {name} = {kind.value(self.dice)[0]}; {kind.reads(name)}",
            "escapes": f"escaped = &{name}; {kind.reads(name)}",
            "pointed at": kind.reads(f"(*{name})"),
        }.get(habit, kind.reads(name))

    def add_function(self, name: str) -> None:
        dice = self.dice
        kinds = dice.choices(self.types, k=dice.randrange(1, 11))
        habits = dice.choices(HABITS, k=len(kinds))
        result = dice.choice(self.types)
        is_local, is_ignored, is_constant = (dice.random() < odds for odds in (0.7, 0.3, 0.2))
        returned = result.value(dice, "" if is_constant else " + zero")
        parameters = [
            f"{kind.name} {'*' * (habit == 'pointed at')}p{i}"
            for i, (kind, habit) in enumerate(zip(kinds, habits))
        ]
        body = "".join(self.statement(f"p{i}", *each) for i, each in enumerate(zip(kinds, habits)))
        self.text += f"{'static ' * is_local}__attribute__((noinline)) {result.name} {name}"
        self.text += f"({', '.join(parameters)}) {{ {body}SINK(zero); return {returned[0]}; }}\n"

        constants = [kind.value(dice, "") for kind in kinds]
        for _ in range(2):
            values = [
                constant if habit == "constant" else kind.value(dice)
                for kind, habit, constant in zip(kinds, habits, constants)
            ]
            locals_ = "".join(f"{k.name} a{i} = {values[i][0]}; " for i, k in enumerate(kinds))
            passed = ", ".join(f"{'&' * (h == 'pointed at')}a{i}" for i, h in enumerate(habits))
            use = "" if is_ignored else result.reads("r")
            self.main += f"{{ {locals_}{result.name} r = {name}({passed}); {use}}}\n"
            self.calls.append(
                Call(
                    [None if h == "pointed at" else v[1] for v, h in zip(values, habits)],
                    returned[1],
                    [not is_local and habit in ("read", "escapes") for habit in habits],
                    not is_local,
                )
            )


def agrees(shown: str, truth: str) -> bool:
    """Whether `shown` is `truth`, with any of its parts unknown."""
    return bool(re.fullmatch(".*".join(map(re.escape, shown.split(GONE))), truth))


class PrivateConventions(TestCase):
    def check_call(self, call: Call, enter: Event, leave: Event, is_exported: bool) -> list[str]:
        shown = [argument["value"] for argument in enter["args"]] + [leave.get("value", GONE)]
        truths = call.arguments + [call.result]
        needed = call.must_be_known + [call.result_must_be_known]
        self.assertEqual(len(shown), len(truths))
        return [
            f"{enter['function']}, value {i}: {value} is not {truth}"
            for i, (value, truth, is_needed) in enumerate(zip(shown, truths, needed))
            if truth is not None
            and (value != truth if is_needed and is_exported else not agrees(value, truth))
        ]

    def check(self, compiler: str) -> None:
        for seed in SEEDS:
            program = Program(seed)
            (self.folder / "calls.c").write_text(program.text)
            run(*compiler.split(), "-g", "-w", "calls.c", "-o", "calls", cwd=self.folder)
            events = self.record("-P", "f[0-9]*", "./calls")
            enters = [event for event in events if event["event"] == "enter"]
            leaves = [event for event in events if event["event"] == "exit"]
            self.assertEqual(len(enters), len(program.calls))
            symbols = run("nm", "calls", cwd=self.folder).stdout
            faults = []
            for call, enter, leave in zip(program.calls, enters, leaves):
                name = enter["function"]
                is_exported = f" T {name}\n" in symbols and f" {name}." not in symbols
                faults += self.check_call(call, enter, leave, is_exported)
            self.assertEqual(faults, [], f"seed {seed}")

    def test_gcc_clones_never_show_a_wrong_value(self) -> None:
        for flags in ["-O2", "-O3", "-Os", "-O2 -flto", "-O2 -fno-var-tracking"]:
            with self.subTest(flags):
                self.check(f"gcc {flags}")

    def test_clang_local_functions_never_show_a_wrong_value(self) -> None:
        for flags in ["-O0", "-O2", "-O3", "-Os -gdwarf-4", "-O2 -flto -fuse-ld=lld"]:
            with self.subTest(flags):
                self.check(f"clang {flags}")


class Languages(TestCase):
    def calls(self, source: str, compiler: str, *patterns: str) -> str:
        options = [word for pattern in patterns for word in ("-P", pattern)]
        return call_tree(self.record(*options, build(f"symbols/{source}", compiler)), values=True)

    def test_a_class_goes_by_reference_only_if_it_is_not_trivial(self) -> None:
        for compiler in ["g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"]:
            with self.subTest(compiler):
                flags = f"{compiler} -g -w -std=gnu++17"
                calls = self.calls("classes.cpp", flags, "take_*", "give_*")
                self.assertEqual(
                    calls.splitlines()[:-1],
                    [
                        "take_empty(value = {}, after = 1)",
                        "take_plain(value = {n = 2}, after = 3)",
                        "take_defaulted(value = {n = 4}, after = 5)",
                        "take_destructor(value = {n = 6}, after = 7)",
                        "take_move_only(value = {n = 8}, after = 9)",
                        "take_pinned(value = {n = 10}, after = 11)",
                        "take_holder(value = {inner = {n = 12}}, after = 13)",
                        "take_converting(value = {n = 14}, after = 15)",
                        'take_string(value = "text", after = 16)',
                        "take_derived(value = {<Plain> = {n = 0}}, after = 17)",
                        "take_field(value = 0, after = 18)",
                        f'give_string(after = 19) = "{"x" * 19}"',
                    ],
                )
                self.assertRegex(calls, r"take_pack<double, int>\((after = )?1.5, (after = )?20\)")

                # gcc does not say whether a constructor's further parameters have defaults.
                doubtful = self.calls("classes.cpp", flags, "pass_adjusting")
                known = rf"value = ({{n = 25}}|{GONE}), after = (26|{GONE})"
                self.assertRegex(doubtful, rf"^pass_adjusting\({known}\)\n$")

                hidden = self.calls("classes.cpp", flags, "Shared::*", "Deduced::*", "main::*")
                self.assertIn("Deduced::nothing(after = 24)\n", hidden)
                self.assertRegex(hidden, r"Shared::Shared\(this = .*vtt.*, after = 21\)")
                lambdas = re.findall(r"(main::.*)::operator\(\)\(.*, after = 2[23]\)", hidden)
                self.assertEqual(len(set(lambdas)), 2, hidden)

    def test_another_convention_or_an_old_style_definition_gives_no_wrong_value(self) -> None:
        (self.folder / "odd.c").write_text(
            "volatile double sink;\n"
            "__attribute__((ms_abi, noinline)) int foreign(int a, double b)\n"
            "{ return sink = a + b; }\n"
            "__attribute__((noinline)) int old(a, b) int a; float b; { return sink = a + b; }\n"
            "int main(int n, char **v) { return foreign(n, n + 1.5) - old(n, n + 1.5); }\n"
        )
        for compiler in ["gcc -O0", "gcc -O2", "clang -O0", "clang -O2"]:
            with self.subTest(compiler):
                command = f"{compiler} -g -w -std=gnu11 -o odd odd.c"
                run(*command.split(), cwd=self.folder)
                calls = call_tree(self.record("-P", "foreign", "-P", "old", "./odd"), values=True)
                truth = "foreign(a = 1, b = 2.5) = 3\nold(a = 1, b = 2.5) = 3\n"
                self.assertTrue(agrees(calls, truth), calls)

    def test_a_packed_struct_and_a_plain_one_of_its_layout_are_told_apart(self) -> None:
        bodies = {"all": "p.a + p.b + p.m + u.c", "last": "p.m", "next": "u.c", "none": "0"}
        text = "struct three { long a, b, c; }; volatile long sink;\n"
        text += "struct plain { long a, b; long double m; };\n"
        text += "struct __attribute__((packed)) tight { long a, b; long double m; };\n"
        main, truths = "", []
        for kind, (name, body) in itertools.product(["plain", "tight"], bodies.items()):
            text += f"__attribute__((weak)) void take_{kind}_{name}"
            text += f"(struct three t, struct {kind} p, struct three u, int n)"
            text += f"{{ sink = t.a + n + {body}; }}\n"
            main += f"take_{kind}_{name}((struct three){{1, 2, 3}}, (struct {kind}){{4, 5, 6.5}}, "
            main += "(struct three){7, 8, 9}, 10);"
            truths.append(
                f"take_{kind}_{name}(t = {{a = 1, b = 2, c = 3}}, p = {{a = 4, b = 5, m = 6.5}}, "
                "u = {a = 7, b = 8, c = 9}, n = 10)"
            )
        (self.folder / "packed.c").write_text(f"{text}int main(void) {{ {main} }}\n")
        for compiler in "gcc -O0", "gcc -O2", "gcc -O2 -fno-var-tracking", "clang -O0", "clang -O2":
            run(*compiler.split(), "-g", "packed.c", "-o", "packed", cwd=self.folder)
            calls = call_tree(self.record("-P", "take_*", "./packed"), values=True).splitlines()
            self.assertEqual(len(calls), len(truths))
            for call, truth in zip(calls, truths):
                with self.subTest(compiler, call=call):
                    self.assertTrue(call == truth if "_all" in call else agrees(call, truth))
                    self.assertIn("n = 10", call)

    def test_a_result_in_memory_is_found_though_its_address_is_not_returned(self) -> None:
        sums = (
            "give_tree(depth = 2) = {low = 9, middle = 9, high = 9}\n"
            "  give_tree(depth = 1) = {low = 9, middle = 7, high = 9}\n"
            "    give_tree(depth = 0) = {low = 9, middle = 8, high = 7}\n"
            "      give_leaf(n = 7) = {low = 7, middle = 8, high = 9}\n"
        )
        texts = 'give_text(depth = 1) = "ab"\n  give_text(depth = 0) = "a"\n'
        for compiler in "clang -O3", "clang -O3 -fno-omit-frame-pointer", "clang -O2", "gcc -O3":
            with self.subTest(compiler):
                self.assertEqual(self.calls("results.c", f"{compiler} -g", "give_*"), sums)
        for level in 2, 3:
            with self.subTest(level=level):
                calls = self.calls("results.rs", f"rustc -g -C opt-level={level}", "*::give_*")
                self.assertEqual(calls.replace("results::", ""), sums + texts)

    def test_the_debugger_finds_a_result_that_lies_in_the_caller_s_frame(self) -> None:
        for program, function, value in [
            (build("symbols/results.c", "clang -O3 -g"), "give_leaf", "middle = 8, high = 9}"),
            (build("symbols/arguments.go", "go build"), "main.takeArray", "{5, 4}"),
        ]:
            for script in f"break {function}\nrun\nfinish", f"break-return {function}\nrun":
                with self.subTest(script):
                    said = self.calltap("debug", "--batch", "--ex", script, program).stdout
                    self.assertIn(value, said.partition("Value returned is")[2])

    def test_rust_arguments_and_names_hold_in_both_manglings(self) -> None:
        for flags in ["-C opt-level=0", "-C opt-level=2", "-C symbol-mangling-version=v0"]:
            with self.subTest(flags):
                self.assertEqual(
                    self.calls(
                        "arguments.rs", f"rustc -g {flags}", "*::take_*", "arguments::main::*"
                    ).splitlines(),
                    [
                        "arguments::take_pair(mixed = {weight = 1.5, count = 2}, after = 3)"
                        " = {weight = 3, count = 5}",
                        "arguments::take_three(three = {a = 4, b = 5, c = 6}, after = 7) = 22",
                        "arguments::take_results(same = Ok(8), signs = Ok(9), after = 10) = 27",
                        f"arguments::take_wide(wide = {2**70}, after = true) = {2**70 + 1}",
                        "arguments::main::{closure#0}(after = 11) = 111",
                    ],
                )

    def test_rust_values_hold_whatever_their_tag_or_their_repr(self) -> None:
        truths = [
            "show_wide_tag(value = Err(3))",
            f"show_wide_niche(value = Some({2**64}))",
            "show_wide_niche(value = None)",
            "show_plain_float() = {value = 1.5}",
            "show_c_float() = {value = 2.5}",
            'show_plain_pair() = {value = "plain"}',
            'show_c_pair() = {value = "foreign"}',
        ]
        for level in 0, 3:
            calls = self.calls("layouts.rs", f"rustc -g -C opt-level={level}", "*::show_*")
            lines = calls.replace("layouts::", "").splitlines()
            self.assertEqual(len(lines), len(truths))
            for call, truth in zip(lines, truths):
                with self.subTest(level=level, call=call):
                    self.assertTrue(agrees(call, truth) if level else call == truth)

    def test_the_rarer_classes_of_the_abi_hold(self) -> None:
        truth = (
            "take_mixed(value = {precise = 1.5, real = -2}, after = 2)\n"
            "take_overlaid(value = {narrow = 0, real = 2.5}, after = 3)\n"
            "take_vector(value = {lanes = {1, 2, 3, 4}, word = 8589934593}, after = 4)\n"
            f"take_split(a = 1, b = 2, c = 3, d = 4, e = 5, wide = {2**64 + 6}, "
            "pair = {count = 7, weight = 8.5}, after = 9)\n"
        )
        for compiler in "gcc -O0", "gcc -O2", "clang -O0", "clang -O2":
            with self.subTest(compiler):
                self.assertEqual(self.calls("unions.c", f"{compiler} -g -w", "take_*"), truth)

    def test_go_arguments_hold_though_dwarf_leaves_some_out(self) -> None:
        for compiler in ["go build", "go build -gcflags '-N -l'"]:
            with self.subTest(compiler):
                calls = self.calls("arguments.go", compiler, "main.take*", "main.cold")
                self.assertRegex(
                    calls,
                    r"main.takeStruct\(r = {id = 1, weight = 2.5}, after = 3\) = 5.5\n"
                    r"main.takeArray\(pair = {4, 5}, after = 6\) = \(6, {5, 4}\)\n"
                    r"main.takeBlank\(.*after = 8\) = 8\n"
                    r"main.takeGeneric\[.*value = 9, after = 10\) = 10\n"
                    r"main.takePadded\(p = {.*id = 20}, after = 30\) = 50\n"
                    r"main.cold\(after = 11\) = 11\n",
                )

    def test_a_stripped_go_program_keeps_its_names(self) -> None:
        for mode in "exe", "pie":
            with self.subTest(mode):
                compiler = f"go build -buildmode={mode} -ldflags '-s -w'"
                calls = self.calls("arguments.go", compiler, "main.takeS*", "main.cold")
                self.assertEqual(calls, "main.takeStruct(?)\nmain.cold(?)\n")
