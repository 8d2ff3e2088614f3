/*
 * Glue: code that lies in an own module but that its author did not write, and code that no probe
 * may touch. It is left out, with the library calls that it makes.
 */
#pragma once

#include "symbols/functions.h"

enum glue_kind {
    GLUE_NONE,
    /* These can still be probed by name. */
    GLUE_START_UP,
    GLUE_RESOLVER,
    GLUE_THUNK,
    GLUE_LIBRARY, /* a library's function that was linked in: a call of it is a library call */
    GLUE_INSTRUMENTATION,
    GLUE_GO_RUN_TIME,
    /* These never are. */
    GLUE_NOT_CALLED,
    GLUE_COPIED,
    GLUE_GO_ASSEMBLY,
    GLUE_OLD_GO,
};

/* What has been worked out about a module, to judge its functions quickly. */
struct glue {
    struct module *module;
    struct functions functions;
    /* Where a sanitizer's run-time is linked in; or empty. */
    struct span sanitizer;
    bool is_old_go;
};

struct glue glue_of_module(struct module *module, enum function_source source);

/* `function` is from the table that `glue` was made for. */
enum glue_kind glue_of_function(const struct glue *glue, const struct function *function);

/* Whether a pattern that begins with this text can only be meant for glue of that kind. */
bool glue_is_aimed_at(enum glue_kind kind, const char *literal_text);

static inline bool glue_is_untouchable(enum glue_kind kind)
{
    return kind >= GLUE_NOT_CALLED;
}

/* For the accounting. NULL for GLUE_NONE. */
const char *glue_reason(enum glue_kind kind);

/* The name that callers use for a function of GLUE_LIBRARY. */
const char *glue_library_name(const struct function *function);

/* Whether calls of this import are the compiler's doing, as those of `mcount` are. */
bool glue_is_import(const char *name);

/* Whether the program runs a copy of it, which no patch would survive. */
bool glue_is_copied(struct module *module, const struct function *function);

/* Whether it runs on a goroutine's stack, with `g` in r14. */
bool function_is_go(struct module *module, const struct function *function);
