"""On Debian's own programs, the first call of each function has the arguments that gdb shows."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

import support

GDB_SCRIPT = Path(__file__).with_name("first_calls_in_gdb.py")
ENVIRONMENT = {"PATH": os.environ["PATH"], "PYTHONHASHSEED": "0", "LC_ALL": "C"}

LUA = """
local words = {}
for word in ("the quick brown fox"):gmatch("%a+") do words[#words + 1] = word:upper() end
table.sort(words, function(a, b) return a > b end)
local point = setmetatable({x = 1.5}, {__index = function(_, key) return #key end})
local counter = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i // 2, i % 2) end end)
repeat local done <const> = counter() until done
goto last
::last::
print(string.format("%5.2f %q", point.x ^ 2, table.concat(words, ",")), point.missing << 1)
print(pcall(error, {}), select("#", load("return ...")(1, 2)), tonumber("0x10") + math.floor(2.5))
print(("a-b"):gsub("%-", "+"), utf8.char(228), string.unpack("i2", string.pack("i2", 7)))
io.write(debug.traceback("here"), "\\n")
collectgarbage()
"""


class SameAsGdb(support.TestCase):
    def first_calls(self, *arguments: support.Word) -> dict[str, dict[str, str]]:
        """Each function's arguments by name, in the order of first calls."""
        self.calltap("record", "--no-libcalls", *arguments, env=ENVIRONMENT)
        export = self.start(support.CALLTAP, "export", "--format", "jsonl")
        assert export.stdout
        calls: dict[str, dict[str, str]] = {}
        for line in export.stdout:
            found = re.search(r'"function":"(.*?)"', line)
            if found and found[1] not in calls and '"enter"' in line:
                named = [item for item in json.loads(line).get("args", []) if "name" in item]
                calls[found[1]] = {item["name"]: item["value"] for item in named}
        return calls

    def ask_gdb(
        self, options: list[str], command: list[support.Word], functions: list[str]
    ) -> dict[str, dict[str, str | None]]:
        listed = self.json("list", "--no-libcalls", *options, command[0])
        wanted = [item for item in listed if item["function"] in functions]
        (self.folder / "wanted.json").write_text(json.dumps(wanted))
        settings = ["set startup-with-shell off", "set auto-load off"]
        settings += ["unset environment LINES", "unset environment COLUMNS"]
        gdb = ["gdb", "-nx", "-batch", *(f"-iex={setting}" for setting in settings)]
        gdb += ["-x", str(GDB_SCRIPT), "--args"]
        log = support.run(*gdb, *command, cwd=self.folder, env=ENVIRONMENT).stderr
        self.assertTrue((self.folder / "seen.json").exists(), log[-2000:])
        seen: dict[str, dict[str, str | None]] = json.loads((self.folder / "seen.json").read_text())
        return seen

    def compare(self, options: list[str], command: list[support.Word], least: int) -> None:
        traced = self.first_calls(*options, *command)
        sample = list(traced)[:: max(1, len(traced) // 500)]
        seen = self.ask_gdb(options, command, sample)
        known = [(f, name, want) for f in seen for name, want in seen[f].items() if want]
        self.assertGreaterEqual(len({function for function, _, _ in known}), least)

        # A value that differs from run to run, such as a hash seed, cannot be gdb's too.
        differing = [item for item in known if not re.fullmatch(item[2], value(traced, item))]
        for _ in range(4):
            if differing:
                again = self.first_calls(*options, *command)
                differing = [i for i in differing if value(again, i) == value(traced, i)]
        self.assertEqual("", "\n".join(f"{item}: {value(traced, item)}" for item in differing))
        stable = [item for item in known if re.fullmatch(item[2], value(traced, item))]
        self.assertGreater(len(stable), 0.97 * len(known))

    def test_lua_has_the_arguments_that_gdb_shows(self) -> None:
        (self.folder / "work.lua").write_text(LUA)
        self.compare([], ["/usr/bin/lua5.4", "work.lua"], least=250)

    def test_python_has_the_arguments_that_gdb_shows(self) -> None:
        (self.folder / "work.py").write_text("print(sorted({1.5 ** 2, len('text')}))\n")
        self.compare([], ["/usr/bin/python3.11", "-S", "work.py"], least=400)

    def test_objdump_has_the_arguments_that_gdb_shows(self) -> None:
        target = support.build("values/kinds.c", "gcc -O2 -g -c")
        modules = ["-m", "libbfd*", "-m", "libopcodes*"]
        self.compare(modules, ["/usr/bin/objdump", "-xdrlW", target], least=200)


def value(calls: dict[str, dict[str, str]], item: tuple[str, str, str]) -> str:
    return calls.get(item[0], {}).get(item[1], "<absent>")
