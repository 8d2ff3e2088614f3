"""Run by gdb: stops at the first call of each function in wanted.json, and writes seen.json.

Each argument becomes a regular expression for how calltap may print it, or None if gdb lacks it.
"""

from __future__ import annotations

import importlib
import json
import os
import re
from typing import Any

gdb: Any = importlib.import_module("gdb")

STRING_LENGTH = 64
LARGEST_FRAME = 4096
ADDRESS = "0x[0-9a-f]+"
ESCAPES = {ord(raw): "\\" + letter for raw, letter in zip('\a\b\t\n\v\f\r\\', "abtnvfr\\")}


def quoted(data: bytes, quote: str) -> str:
    def one(byte: int) -> str:
        plain = "\\" * (chr(byte) == quote) + chr(byte)
        return re.escape(ESCAPES.get(byte, plain if 32 <= byte < 127 else f"\\{byte:03o}"))

    return quote + ("".join(map(one, data)) if data.isascii() else ".*") + quote


def string_at(address: int) -> str:
    data = b""
    try:
        while len(data) <= STRING_LENGTH and not data.endswith(b"\0"):
            data += bytes(gdb.selected_inferior().read_memory(address + len(data), 1))
    except gdb.MemoryError:
        return ".*<unreadable>"
    return quoted(data[:-1], '"') + ("" if data.endswith(b"\0") else r"\.\.\.")


def pointer(value: Any) -> str:
    declared = value.type.strip_typedefs().target()
    target, address = declared.strip_typedefs().unqualified(), int(value)
    if address == 0:
        return "NULL"
    if target.code == gdb.TYPE_CODE_FUNC:
        return r"&\S+" if address > 4096 else hex(address)
    if str(declared.unqualified()) == "wchar_t":
        return r'L".*'
    if target.code != gdb.TYPE_CODE_INT or target.sizeof != 1:
        return ADDRESS
    # A caller's local buffer may not be filled yet, and stale stack differs from run to run.
    is_local = 0 <= address - int(gdb.newest_frame().read_register("rsp")) < LARGEST_FRAME
    if is_local and str(declared) == "char":
        return r'".*"(\.\.\.)?'
    return string_at(address) + ("" if str(target) == "char" else f"|{ADDRESS}")


def pattern(value: Any, may_follow: bool = True) -> str:
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        may_follow &= kind.code == gdb.TYPE_CODE_STRUCT
        members = [
            (f"{field.name} = " if field.name else "") + f"(?:{pattern(value[field], may_follow)})"
            for field in kind.fields()
        ]
        return r"\{" + ", ".join(members) + r"\}"
    if value.is_optimized_out or kind.code == gdb.TYPE_CODE_ARRAY:
        return ".+"
    if kind.code == gdb.TYPE_CODE_PTR:
        return pointer(value) if may_follow else r"NULL|&\S+|" + ADDRESS
    if kind.code == gdb.TYPE_CODE_FLT:
        return re.escape(repr(float(value)).removesuffix(".0"))
    if kind.code != gdb.TYPE_CODE_INT:
        return re.escape(str(value))
    if kind.sizeof == 1:
        return f"{int(value)}|" + quoted(bytes([int(value) & 255]), "'")
    return str(int(value)) + ("|'.*'" if "wchar_t" in str(value.type) else "")


def arguments() -> dict[str, str | None]:
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    found: dict[str, str | None] = {}
    for symbol in outermost(frame) if frame.function() else []:
        if symbol.is_argument:
            try:
                value = symbol.value(frame)
                found[symbol.name] = None if value.is_optimized_out else pattern(value)
            except gdb.error:
                found[symbol.name] = None
    return found


def outermost(frame: Any) -> Any:
    block = frame.block()
    while not block.superblock.is_static:
        block = block.superblock
    return block


def load_address(module: str) -> int:
    with open(f"/proc/{gdb.selected_inferior().pid}/maps") as maps:
        lines = [line for line in maps if os.path.basename(line.split()[-1]).startswith(module)]
    return int(lines[0].split("-")[0], 16)


def main() -> None:
    with open("wanted.json") as file:
        wanted = json.load(file)
    gdb.execute("set breakpoint always-inserted on")
    gdb.execute("set breakpoint pending on")
    gdb.execute("tbreak __libc_start_main")
    gdb.execute("run")
    bases = {module: load_address(module) for module in {item["module"] for item in wanted}}
    names = {}
    for item in wanted:
        address, base = int(item["address"], 16), bases[item["module"]]
        address += base if address < base else 0
        names[address] = item["function"]
        gdb.Breakpoint(f"*{address}", internal=True, temporary=True).silent = True

    seen: dict[str, dict[str, str | None]] = {}
    while gdb.execute("continue", to_string=True) is not None and gdb.selected_inferior().pid:
        seen.setdefault(names[gdb.newest_frame().pc()], arguments())
    with open("seen.json", "w") as file:
        json.dump(seen, file)


main()
