/*
 * A recording: what the holder does for `run` and `record`.
 *
 *     session -> triggers and the filter -> writer -> a trace file, or a pipe to the live tree
 */
#pragma once

#include "tracer/filters/options.h"
#include "tracer/planning/options.h"
#include "tracer/recording/holder.h"
#include "tracer/session/options.h"
#include "tracer/triggers/options.h"
#include "tracer/values/captures.h"

struct recording_plan {
    /* Empty with -p. It ends with NULL. */
    char *const *command;
    const struct process_options *processes;
    const struct probe_options *probing;
    const struct value_options *values;
    const struct trigger_options *triggers;
    const struct filter_options *filters;

    /* The trace file; or NULL, and then a pipe, of which the holder closes the reading end. */
    const char *path;
    int live_pipe[2];
};

/* A `holder_work`, whose context is a plan. */
MUST_CHECK bool recording_run(struct holder *holder, void *plan, struct error *error);
