/*
 * The journal: the traced calls of the present process, of which the newest are kept in memory.
 *
 * It outlives the process, so `history` still tells how that came to its end.
 */
#pragma once

#include "tracer/trace/writer.h"

struct debugger;

struct journal {
    /* The session's events come here, since each process gets a new writer. */
    struct sink sink;
    struct trace_writer *writer;
    bool has_patterns;

    /* The thread whose calls are being counted, or 0. */
    int32_t counted_tid;
    uint64_t count;
};

void journal_init(struct debugger *debugger);
void journal_deinit(struct journal *journal);

/* Forgets the calls so far. There is no process. */
void journal_restart(struct debugger *debugger);

/* For every turn of the event loop. */
void journal_tick(struct journal *journal);

/* Counts one thread's calls; and then perhaps shows the last of those. */
void journal_begin_count(struct debugger *debugger, int32_t tid);
void journal_end_count(struct debugger *debugger, bool shows_calls);
