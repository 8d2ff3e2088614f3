/*
 * Slices: a trace as the beginnings, ends and moments that a timeline viewer takes, each with its
 * values as named fields. Perfetto's and Chrome's formats are two spellings of this.
 *
 * The names of one call's fields differ from one another, over its beginning and its end together.
 */
#pragma once

#include "tracer/exports/tracks.h"
#include "tracer/views/reading.h"

struct slice_edge {
    const struct track *track;
    uint64_t time_ns;
    /* NULL for a mark, such as a signal: all of `text` is then its name, and it has no fields. */
    const struct label *label;
    /* Printable. `fields` are places in it. */
    struct text text;
    struct argument_spans fields;
};

struct slice_format {
    void (*describe)(void *context, const struct track *track);
    void (*begin)(void *context, const struct slice_edge *edge);
    void (*end)(void *context, const struct slice_edge *edge);
    void (*moment)(void *context, const struct slice_edge *edge);
};

/* Reads to the end, spilling the output. Returns how many calls were too deep to pass on. */
uint64_t slices_read(struct reading *reading, const struct slice_format *format, void *context);

/* `reading_finish`, and a warning if calls were deeper than `most_depth`. */
MUST_CHECK bool export_finish(struct reading *reading, uint64_t too_deep, unsigned most_depth,
                              struct error *error);
