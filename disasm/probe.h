/*
 * Probes: what is to happen at one instruction, whichever way the thread gets there.
 *
 * A stub runs a probe as generated code, and the tracer runs the same probe at an int3. One rule
 * joins the two: a thread that stops inside a probe's code, for whatever reason, is taken back to
 * the probe's start, and the tracer runs the probe for it. So a stub needs no slow path: on a full
 * ring, a bad pointer or a signal it only has to stop.
 */
#pragma once

#include "symbols/recipe.h"

enum probe_kind {
    /* Records `event`. On a function's first instruction, or on the branch of a library call. */
    PROBE_ENTRY,
    /* Records `event`. On a `ret`. */
    PROBE_RETURN,
    /*
     * Records `event`, unless the thread's last event already closed the call that returns here.
     * On the instruction after a call that may end in unprobed code.
     */
    PROBE_RETURN_SITE,
    /*
     * On a jump that may go to unprobed code, which would then return for us. Makes sure that the
     * return address has a PROBE_RETURN_SITE: it looks in the watch table, and stops for the
     * tracer on a miss. Records `event` only if the table says that the site cannot be watched.
     */
    PROBE_ESCAPE,
    /* On a branch to the function's own first instruction, which must pass the PROBE_ENTRY by. */
    PROBE_LOOP,
    /* Records `event`. Anywhere: an inlined function's start, a landing pad, longjmp's entry. */
    PROBE_MARK,
    /* Stops for the tracer, which reads `event` as the reason. Anywhere. */
    PROBE_STOP,
};

enum probe_moment {
    PROBE_BEFORE_INSTRUCTION,
    /* Once the branch is taken, and a call has pushed its return address: as the target sees it. */
    PROBE_ON_BRANCH,
};

/* From `start` up to but not including `end`, as file addresses. */
struct probe_range {
    uint64_t start, end;
};

/* Probes on one instruction run in the order in which they are listed. */
struct probe {
    uint64_t file_address;
    enum probe_kind kind;
    enum probe_moment moment;
    uint32_t event;
    /* Emits the event's payload. It cannot fail: what might is under a STEP_TRY. */
    struct recipe values;
    /* If it has steps, the probe does nothing when they give zero; it acts when they fail. */
    struct recipe condition;
    /* For a PROBE_ESCAPE on an indirect jump: gives the target. A watched target is no escape. */
    struct recipe target;
    /* Nor is a target in the function's own code, as in a switch. These belong to somebody else. */
    const struct probe_range *own_ranges;
    size_t own_range_count;
};

struct probes ARRAY_OF(struct probe);
