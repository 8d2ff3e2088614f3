"""A traced program whose names and strings would break an export that took them for syntax."""

from __future__ import annotations

from support import TestCase, build, run

TEXT = "</script><b>\"\\\x1b\udcff é"
OUTER = "</script><img src=x onerror=alert(1)><!--\"\\\n\udcff"
INNER = "take<[u8; 4]> é 2"

# How they read in every view.
TEXT_SHOWN = r'"</script><b>\"\\\033\377 é"'
THREAD_SHOWN = '</script><b>"\\\\033'
OUTER_SHOWN = '</script><img src=x onerror=alert(1)><!--"\\\\012\\377'


def record_hostile(test: TestCase) -> None:
    """With no DWARF, the names come from the symbol table."""
    program = test.folder / "<i>&"
    renames = (f"--redefine-sym={old}={new}" for old, new in (("outer", OUTER), ("inner", INNER)))
    run("objcopy", *renames, build("exports_scenes.c", "gcc -O2"), program)
    test.calltap("record", program, "text", TEXT)
