/*
 * Triggers: the stages that decide when to record, around the filter.
 *
 *     --start-at, --stop-at, --dump-at -> --if -> the filter -> --count -> the writer
 *
 * A stage whose options were not given is left out, and costs nothing.
 */
#pragma once

#include "base/error.h"
#include "tracer/filters/filter.h"
#include "tracer/triggers/options.h"
#include "tracer/values/captures.h"

struct triggers;

/* All of it must outlive the triggers. */
struct trigger_setup {
    const struct trigger_options *options;
    const struct catalog *catalog;
    /* NULL if there is no --if. */
    const struct captures *captures;
    /* -C and -F need to see the callers of the calls that --if keeps. */
    bool keeps_callers;
    struct filter *filter;
    struct sink *writer;
};

/* NULL if a pattern is malformed. */
struct triggers *triggers_create(const struct trigger_setup *setup, struct error *error);
void triggers_destroy(struct triggers *triggers);

struct sink *triggers_sink(struct triggers *triggers);

/* Whether a window opens or closes, which must be at one instant for all threads. */
bool triggers_need_order(const struct triggers *triggers);

/* Whether all that was asked for has been recorded. */
bool triggers_are_done(const struct triggers *triggers);

/* At the end: appends an allocated sentence for each trigger that did not do what was meant. */
void triggers_warn(const struct triggers *triggers, struct strings *warnings);
