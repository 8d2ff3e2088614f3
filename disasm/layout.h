/*
 * Layouts: a plan as it lies in one process. Every address here is an address in that process.
 *
 * A stopped thread is driven by one loop, whether it hit an int3 or must leave the stubs:
 *
 *     while (layout_advance(layout, &processor) == ADVANCE_AT_PROBE)
 *         run the probe that `layout_locate` names, then set rip to its `resume`
 *
 * An int3 reports rip one byte late: take that off first. A thread never stops for good in the
 * stubs, at a hop or on a vacated byte, so a signal handler must not see such a pc.
 */
#pragma once

#include "disasm/emulate.h"
#include "disasm/plan.h"
#include "disasm/stubs/probe_code.h"

struct layout {
    const struct plan *plan;
    uint64_t bias;  /* of the module */
    uint64_t stubs; /* where the stubs start */
};

/* The addresses within which all of the stubs must lie for every rel32 to reach. */
struct span plan_reach(const struct plan *plan, uint64_t bias);

/* Fills the `stubs_size` bytes that belong at `layout->stubs`. */
void layout_write_stubs(const struct layout *layout, uint8_t *out);

/* Lays the patches over `bytes`, which hold the `size` bytes of original code at `address`. */
void layout_patch(const struct layout *layout, uint64_t address, uint8_t *bytes, size_t size);

enum place_kind {
    /* The program's own code, or a jump that stands for it: valid with the plan and without. */
    PLACE_ORIGINAL,
    /* A door that is an int3. It too is valid either way. */
    PLACE_TRAP,
    /* Part of a moved instruction, now an int3 or a door's tail. No known branch leads here. */
    PLACE_VACATED,
    /* A jump to the stubs that lies in a hole, or behind an `endbr64`. */
    PLACE_HOP,
    /* These three are in the stubs. */
    PLACE_PROBE,
    PLACE_INSTRUCTION, /* the copy of an instruction, whose earlier probes have run */
    PLACE_GLUE,
};

struct place {
    enum place_kind kind;
    /*
     * TRAP, VACATED and HOP: where to go instead, or 0 if no instruction began here.
     * PROBE: the end of the probe's code.
     */
    uint64_t resume;
    /* PROBE: where its code starts, and which it is; neither in a routine that probes share. */
    uint64_t start;
    const struct probe *probe;
    /*
     * The pc to show for this place: for a fault, a backtrace or a debugger. In the stubs it is
     * the instruction that is under way or next; in a stub that call sites share, one of theirs.
     */
    uint64_t original;
    /* To be added to rsp with that pc: 8 while a moved call has its return address pushed. */
    int stack_adjustment;
};

/* PLACE_ORIGINAL for any address that the plan has nothing to do with. */
struct place layout_locate(const struct layout *layout, uint64_t address);

/* As `probe_code_unwind`. False for a probe whose code is a bare int3, which needs none. */
MUST_CHECK bool layout_unwind(const struct layout *layout, const struct machine *machine,
                              struct user_regs_struct *registers, struct unwound_probe *unwound);

enum copy_point {
    BEFORE_PROBES, /* for a thread that has yet to reach the instruction */
    AFTER_PROBES,  /* for one that retries it after a fault */
};

/* Where the instruction at this original address now runs: there, unless it was moved. */
uint64_t layout_find(const struct layout *layout, uint64_t address, enum copy_point point);

enum advance {
    /* At the start of a probe's code, for the tracer to run. */
    ADVANCE_AT_PROBE,
    /* At PLACE_ORIGINAL or PLACE_TRAP, having left the stubs or never been in them. */
    ADVANCE_LEFT,
    /* At a copy that cannot be emulated, or would fault: resume or step the thread. */
    ADVANCE_MUST_RUN,
};

/*
 * Takes a stopped thread through an int3 door, hops, glue and the copies that can be emulated. It
 * must not be in the middle of a probe's code. If it starts at PLACE_TRAP it goes through that
 * door, but it stops at the next one. With no memory callbacks it makes no system call, and leaves
 * `push` and `ret` to the thread: that is quickest, and right unless the plan had a `room`.
 * No loop lies wholly in the stubs, so this ends, and so does stepping a thread out of them.
 */
enum advance layout_advance(const struct layout *layout, struct processor *processor);
