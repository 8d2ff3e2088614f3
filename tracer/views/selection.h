/* The functions that a view is asked about, by a pattern. All zeros selects every function. */
#pragma once

#include "base/pattern.h"
#include "tracer/views/labels.h"

struct selection {
    /* The option that gave the pattern, for messages; NULL if there is no pattern. */
    const char *option;
    struct pattern pattern;
    const struct catalog *catalog;
    /* By label: 0 until it is known, then 1 or -1. */
    ARRAY(int8_t) verdicts;
};

/* `pattern` may be NULL. */
MUST_CHECK bool selection_init(struct selection *selection, const char *option, const char *pattern,
                               const struct catalog *catalog, struct error *error);
void selection_deinit(struct selection *selection);
#define SCOPED_SELECTION SCOPED(selection_deinit)

bool selection_has(struct selection *selection, const struct label *label);

/* Once the trace has been read: fails, with the nearest names, if the pattern matched nothing. */
MUST_CHECK bool selection_check(const struct selection *selection, struct error *error);
