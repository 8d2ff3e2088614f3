/*
 * The sections that hold no events, both ways: the catalog, the totals and the index.
 *
 * A trace may repeat any of it. Reading takes in only what is new, so it is safe to read a section
 * twice, or the catalog at the end before the pieces of it that come earlier.
 */
#pragma once

#include "tracer/trace/reader.h"

/* Functions go by the order of their first use, which keeps their numbers small. */
struct function_order ARRAY_OF(uint32_t);

/* How many functions and address names are written already. */
struct definitions_cursor {
    size_t functions, address_names;
};

void run_encode(struct buffer *body, const struct catalog *catalog);

/* Encodes some megabytes at most, and moves the cursor. False if there was nothing left. */
bool definitions_encode(struct buffer *body, const struct catalog *catalog,
                        const struct function_order *order, struct definitions_cursor *cursor);

void progress_encode(struct buffer *body, const struct trace_totals *totals,
                     const struct run_facts *run);

/* Offsets in the file. */
struct index_links {
    /* Where the catalog's sections begin. */
    uint64_t catalog;
    /* If this index leaves chunks out, the one that lists them all; or 0. */
    uint64_t full_index;
};

void index_encode(struct buffer *body, const struct trace_outline *outline,
                  const struct run_facts *run, struct index_links links);

/* A catalog being read, and how much memory the trace has made it take. */
struct catalog_reader {
    struct catalog catalog;
    size_t spent;
};

/* These are false if the body is malformed, or past the limit of memory. */
bool run_decode(struct catalog_reader *reader, struct bytes body);
bool definitions_decode(struct catalog_reader *reader, struct bytes body);
bool index_decode(struct bytes body, struct trace_outline *outline, struct run_facts *run,
                  struct index_links *links);

void progress_decode(struct bytes body, struct trace_totals *totals, struct run_facts *run);

/* False if the chunk cannot come next, or there are too many. */
bool trace_outline_add(struct trace_outline *outline, struct trace_chunk chunk);
