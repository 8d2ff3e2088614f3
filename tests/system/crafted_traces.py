"""Traces that no recording would give: small and well-formed, but past a limit once unpacked."""

from __future__ import annotations

import struct
from typing import Callable

from trace_bytes import DEFINITIONS, EVENTS, RUN, SNAPSHOT, field, section, varint

CONTEXT, IDENTITY = 0, 1
ENTER, RETURN, LONG = 0, 2, 3
MEGABYTE = 1 << 20


def long_operation(code: int, first: int, second: int) -> bytes:
    return varint(code << 2 | LONG) + varint(first) + varint(second) + varint(0)


def switch_to(thread: int) -> bytes:
    """Two operations."""
    return long_operation(CONTEXT, thread, 2 * thread) + long_operation(IDENTITY, 1, thread + 1)


def events(operations: bytes, count: int) -> bytes:
    return section(EVENTS, field(1, switch_to(0) + operations) + field(2, b"\1" * (count + 2)))


def trace(functions: bytes, rest: bytes) -> bytes:
    run = section(RUN, field(1, b"program") + field(12, field(1, b"/program")))
    start = b"\177calltap" + struct.pack("<2I", 1, 0) + run
    return start + section(DEFINITIONS, functions) + section(SNAPSHOT, b"") + rest


def function(name: bytes) -> bytes:
    return field(3, field(1, name))


def call(number: int) -> bytes:
    return varint(number << 2 | ENTER) + varint(RETURN)


def endless_recursion() -> bytes:
    return trace(function(b"f"), events(varint(ENTER) * 5_000_000, 5_000_000))


def endless_threads() -> bytes:
    operations = b"".join(switch_to(thread) + varint(ENTER) for thread in range(270_000))
    return trace(function(b"f"), events(operations, 3 * 270_000))


def endless_functions() -> bytes:
    return trace(function(b"f") * 5_000_000, events(call(3_000_000), 2))


def endless_modules() -> bytes:
    return trace(function(b"f"), section(RUN, field(12, b"") * 5_000_000))


def endless_name() -> bytes:
    return trace(function(b"\1<" * 50 * MEGABYTE), events(call(0) * 100, 200))


# Each with a command to read it, that command's status, and a part of what it says.
CRAFTED: list[tuple[Callable[[], bytes], str, int, str]] = [
    (endless_recursion, "graph", 1, "damaged at byte"),
    (endless_threads, "report --by-thread", 1, "damaged at byte"),
    (endless_functions, "replay --tail 5", 1, "damaged at byte"),
    (endless_modules, "info", 1, "damaged at byte"),
    (endless_name, "replay", 0, "cut short"),
]
