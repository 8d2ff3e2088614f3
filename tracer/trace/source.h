/*
 * The source: a trace's sections, one after the other, from a file or a pipe.
 *
 * No section's body is handed out before its checksum is found right.
 */
#pragma once

#include "base/error.h"
#include "tracer/trace/section.h"

struct source {
    int fd;
    /* The size is 0 for a pipe, whose position only ever goes forward. */
    uint64_t position, size;
    struct buffer stored;
    struct unpacker unpacker;
};

enum source_state {
    SOURCE_GOOD,
    SOURCE_CUT,
    SOURCE_DAMAGED,
    /* errno says why. */
    SOURCE_UNREADABLE,
};

/* Reads the file's header. `fd` stays the caller's. */
MUST_CHECK bool source_init(struct source *source, int fd, const char *name, struct error *error);
void source_deinit(struct source *source);

enum source_state source_read_header(struct source *source, struct section_header *header);

/* `body` lasts until the next one is read. If it is NULL, the section is only checked. */
enum source_state source_read_body(struct source *source, const struct section_header *header,
                                   struct bytes *body);

/* False unless it is a file that ends as a finished one does. */
bool source_find_index(const struct source *source, uint64_t *offset);
