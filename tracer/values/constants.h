/* The names of the C library's flags and constants, in sets. */
#pragma once

#include "tracer/values/sketch.h"

struct constant_set {
    const char *annotation; /* as a prototype names it: `$open` */
    bool are_flags;
    const struct name *names;
    size_t count;
};

/* NULL if there is none. */
const struct constant_set *constant_set_named(const char *annotation);

/* For expressions: a name of any set, or of an errno value or a signal. */
bool constant_find(const char *name, int64_t *value);
