/*
 * Library calls: which of an own module's callees count as one, and are selected.
 *
 * No call is recorded twice: an import that an own module defines, or whose implementation is
 * itself probed, is no library call.
 */
#pragma once

#include "symbols/symbols.h"
#include "tracer/planning/proposal.h"

/* What a call or a tail jump leads to. */
struct callee {
    /* NULL for a function that is probed, or has no name. */
    const char *linkage_name;
    /* NULL unless it is a selected library call. */
    struct registration *registration;
    /* If it is in this module, as a library's own exports are. */
    const struct function *function;
    /* The call is through a pointer. */
    bool is_unknown;
    /* Of an import: an own module defines it; its implementation is probed, or is not known. */
    bool is_own, may_be_probed;
};

struct library_calls {
    struct proposal *proposal;
    struct glue glue;
    /* A `struct callee` by GOT slot or entry. */
    struct map callees;
    struct pool pool;
};

void library_calls_deinit(struct library_calls *calls);

/* Whether the module may make any selected library call. It reads no code. */
bool library_calls_are_wanted(struct library_calls *calls);

const struct callee *library_calls_to_import(struct library_calls *calls,
                                             const struct import *import);

/* For a function of this module that is not probed. It needs `calls->glue`. */
const struct callee *library_calls_to_function(struct library_calls *calls,
                                               const struct function *function);
