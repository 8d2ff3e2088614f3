/*
 * The store: where packed sections go. That is a descriptor, or for a flight recorder, memory that
 * holds the newest chunks. Either way it knows its chunks, and so can end a trace with an index.
 *
 * One thread uses it at a time. After a failed write, `has_failed` stays set and nothing is
 * written.
 */
#pragma once

#include "tracer/trace/metadata.h"
#include "tracer/trace/section.h"

struct store {
    struct packer packer;
    /* -1 for memory. */
    int fd;
    const char *name;
    uint64_t offset;
    struct trace_outline outline;
    /* In memory: each chunk's sections, and their size and its limit. */
    ARRAY(struct buffer) held;
    uint64_t held_size, held_limit;
    bool has_failed;
    struct error error;
};

/* Writes the file's header. */
void store_init_file(struct store *store, int fd, const char *name, enum section_packing packing);
void store_init_memory(struct store *store, uint64_t limit);
void store_deinit(struct store *store);

/* What is packed from now on belongs to a new chunk. */
void store_begin_chunk(struct store *store, const struct trace_totals *before);

/* Passes on what the packer holds. */
void store_flush(struct store *store);

/* What a trace says of itself. */
struct trace_contents {
    const struct catalog *catalog;
    const struct function_order *functions;
    const struct trace_totals *totals;
};

/* Of a file: writes the whole catalog, the index and the end. */
void store_finish(struct store *store, const struct trace_contents *contents);

/* Of memory: makes `file` a whole trace, from the newest chunks that hold `calls` calls. */
void store_copy_to(struct store *store, struct store *file, uint64_t calls,
                   const struct trace_contents *contents);
