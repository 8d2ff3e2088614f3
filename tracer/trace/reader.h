/*
 * The reader: gives back the events of a trace, in batches and in bounded memory.
 *
 * A trace is untrusted. Whatever its bytes are, indexes are in range and calls nest: where a
 * trace is cut or damaged, the open frames end as unfinished and `trace_reader_damage` says why.
 */
#pragma once

#include "base/error.h"
#include "tracer/stacks/catalog.h"
#include "tracer/stacks/event.h"

struct trace_reader;

/* What the writer counted. */
struct trace_totals {
    /* Enters that are not inherited. */
    uint64_t calls;
    uint64_t events, lost_events;
    uint64_t threads, processes;
    /* The time of the latest event. */
    uint64_t end_ns;
};

/* A place where reading can begin. */
struct trace_chunk {
    uint64_t offset;
    /* Of the trace before this chunk, counting what a flight recorder let go. */
    struct trace_totals before;
};

struct trace_outline {
    /* Of the whole run. The file holds these, less what lies before its first chunk. */
    struct trace_totals totals;
    ARRAY(struct trace_chunk) chunks;
};

/* "-" is stdin. Both return NULL if it is no trace, or one of a later version. */
struct trace_reader *trace_reader_open(const char *path, struct error *error);
/* Takes over `fd`, which may be a pipe; waits for the first bytes. `name` is for messages. */
struct trace_reader *trace_reader_from_fd(int fd, const char *name, struct error *error);
void trace_reader_close(struct trace_reader *reader);

void scoped_trace_reader_close(struct trace_reader **reader);
#define SCOPED_TRACE_READER SCOPED(scoped_trace_reader_close)

/* It grows as events are read, and always has what the events so far refer to. */
const struct catalog *trace_reader_catalog(const struct trace_reader *reader);

/* The next events, valid until the next call. An empty batch is the end. */
struct batch trace_reader_next(struct trace_reader *reader);

/* Whether the next call could wait for a pipe: the moment for a live view to flush its output. */
bool trace_reader_would_wait(const struct trace_reader *reader);

/* Whether the section being read has more events, so that the next call unpacks nothing. */
bool trace_reader_has_events_at_hand(const struct trace_reader *reader);

/* NULL, or a sentence on where reading stopped early and why. */
const char *trace_reader_damage(const struct trace_reader *reader);
/* Whether that was a wrong checksum, bad content or a failed read, and not just an early end. */
bool trace_reader_is_corrupt(const struct trace_reader *reader);

/* Bytes read so far, and the size of the file, which is 0 for a pipe. */
uint64_t trace_reader_position(const struct trace_reader *reader);
uint64_t trace_reader_size(const struct trace_reader *reader);

bool trace_reader_can_seek(const struct trace_reader *reader);

/*
 * The totals and the chunks; it also completes the catalog. That is immediate for a finished file.
 * A cut one is skimmed once, without decoding events. A pipe is read to its end, so ask last.
 */
const struct trace_outline *trace_reader_outline(struct trace_reader *reader);

/*
 * The same, at a cost that does not grow with the trace: it may list the first and last chunks,
 * and ever fewer away from the end. A later `trace_reader_outline` fills the rest in, in place.
 */
const struct trace_outline *trace_reader_summary(struct trace_reader *reader);

/*
 * Goes on from the start of a chunk of the outline, as if the stream began there: first come the
 * live threads and the open frames, with their real times and arguments and EVENT_EARLIER.
 */
void trace_reader_seek(struct trace_reader *reader, size_t chunk);

/* The latest chunk from which at least `calls` calls remain, or the first. */
size_t trace_outline_chunk_for_tail(const struct trace_outline *outline, uint64_t calls);
