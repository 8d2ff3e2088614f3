/*
 * The twin of the generated code: the tracer runs a probe for a stopped thread, at an int3 or after
 * `probe_code_unwind`. It gives the same record and leaves the same marker as a stub would.
 */
#pragma once

#include "disasm/probe.h"
#include "tracer/events/watch_table.h"

struct probe_thread {
    /* The thread as the probe sees it, with the bias of the probe's module. */
    const struct machine *machine;
    /* `ring_marker`, or for a thread with no ring a word of its own that starts as 0. */
    uint64_t *marker;
    const struct watch_table *watch_table;
    /* The time of the event. */
    uint64_t ticks;
};

enum probe_outcome {
    PROBE_OUTCOME_DONE,
    /* A PROBE_STOP whose condition holds. */
    PROBE_OUTCOME_STOP,
    /*
     * A PROBE_ESCAPE whose return address, the word at rsp, is not in the watch table. Add it, as
     * armed or as unwatchable, and run the probe again.
     */
    PROBE_OUTCOME_UNWATCHED,
};

/* Appends the record, if there is one, to `records`. It comes after all that is in the ring. */
enum probe_outcome probe_run(const struct probe *probe, const struct probe_thread *thread,
                             struct buffer *records);
