/* A debug session: what the holder does for `calltap debug`. */
#pragma once

#include "tracer/planning/options.h"
#include "tracer/recording/holder.h"
#include "tracer/values/captures.h"

/* One -x or one --ex. */
struct opening {
    const char *text;
    bool is_file;
};

struct debug_plan {
    /* It ends with NULL, and may be empty. */
    char *const *command;
    /* The process to attach to, or 0. */
    pid_t pid;
    ARRAY(struct opening) openings;
    bool is_batch;
    uint64_t history_bytes;
    const struct probe_options *probing;
    const struct value_options *values;
};

/* A `holder_work`, whose context is a plan. The status to exit with is left in `wait_status`. */
MUST_CHECK bool debug_run(struct holder *holder, void *plan, struct error *error);
