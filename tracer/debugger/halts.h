/*
 * Halts: the reasons for which the program has stopped, and telling the user of them.
 *
 * Several threads may have one at the same stop. As in gdb, one thread's are reported, and each of
 * the others waits for the next command that would let the program run.
 */
#pragma once

#include "tracer/debugger/breakpoints.h"

enum halt_kind {
    HALT_BREAKPOINT,
    /* A watchpoint's frame has returned. */
    HALT_SCOPE_END,
    HALT_SIGNAL,
    /* Ctrl-C. It belongs to no thread. */
    HALT_INTERRUPT,
    /* The program could not be set going, and the user has been told why. */
    HALT_REFUSAL,
};

struct halt {
    enum halt_kind kind;
    struct numbered_thread *thread;
    /* Of the breakpoint, or the signal. */
    unsigned number;
    struct post post;
};

struct halts {
    ARRAY(struct halt) queue;
    /* How many stops the user has been told of. */
    uint64_t reports;
};

/* Pauses the session too. */
void halts_add(struct debugger *debugger, struct halt halt);
void halts_forget_thread(struct debugger *debugger, const struct numbered_thread *thread);

/* Whether one is waiting for this thread, or for any if it is NULL; or the process has ended. */
bool halts_are_due(struct debugger *debugger, const struct numbered_thread *thread);

/* Reports those of one thread, and makes it the current one. */
void halts_report(struct debugger *debugger);

/* The current thread has stopped for the user, in the inlined call `entered` if that is not NULL.
 */
void halts_settle(struct debugger *debugger, const struct scope *entered);

/* That, and then shows its frame and line. */
void halts_show_stop(struct debugger *debugger);
