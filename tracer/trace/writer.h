/*
 * The writer: a sink that encodes events. A thread of its own compresses and writes them, if there
 * is a core for it.
 *
 * It takes any stream that obeys event.h, filtered or late, and works out depths and durations
 * again. Its memory is bounded. After a failed write it takes events and does nothing, and what was
 * written stays readable. Its thread blocks every signal, so SIGPIPE and SIGXFSZ are just errors.
 */
#pragma once

#include "base/error.h"
#include "tracer/stacks/catalog.h"
#include "tracer/stacks/event.h"

struct trace_writer;

enum trace_mode {
    /* Compressed, with an index at the end; at most a tenth of a second behind. */
    TRACE_TO_FILE,
    /* For the live tree: not compressed, and a few milliseconds behind. */
    TRACE_TO_PIPE,
    /* The flight recorder: keeps the newest `keep_bytes` of the file, and writes at the end. */
    TRACE_TO_MEMORY,
};

struct trace_writer_options {
    enum trace_mode mode;
    /* Stays the caller's. With TRACE_TO_MEMORY it may be -1, and then nothing is written. */
    int fd;
    /* For messages. */
    const char *name;
    uint64_t keep_bytes;
    /* When the output falls behind, leave calls out and mark the gap, rather than wait. */
    bool drops_when_full;
    /* If set, it is asked during such a wait; on true the events pile up in memory instead. */
    bool (*must_hurry)(void *context);
    void *context;
};

/* May start a thread, so create it after any fork. The catalog must outlive it. */
struct trace_writer *trace_writer_create(const struct catalog *catalog,
                                         const struct trace_writer_options *options);
void trace_writer_destroy(struct trace_writer *writer);

struct sink *trace_writer_sink(struct trace_writer *writer);

/*
 * Passes on the events that have waited long enough. It is cheap: call it on every turn of the
 * event loop, and every few milliseconds when idle. False once a write has failed.
 */
MUST_CHECK bool trace_writer_tick(struct trace_writer *writer, struct error *error);

/* Writes the rest, the catalog as it now stands and the index, and waits for that. */
MUST_CHECK bool trace_writer_finish(struct trace_writer *writer, struct error *error);

/* How many calls it has taken. */
uint64_t trace_writer_calls(const struct trace_writer *writer);

/* With TRACE_TO_MEMORY, at any time: writes what is held to `fd` as a whole trace. */
MUST_CHECK bool trace_writer_save(struct trace_writer *writer, int fd, const char *name,
                                  struct error *error);

/*
 * With TRACE_TO_MEMORY, at any time: a reader of the newest chunks, enough for `calls` calls if
 * that many are held. Recording may go on meanwhile; the frames now open end as unfinished.
 */
struct trace_reader *trace_writer_read(struct trace_writer *writer, uint64_t calls,
                                       struct error *error);
