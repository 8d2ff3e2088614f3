/* "Did you mean": the few known names that are nearest to a mistyped one. */
#pragma once

#include "base/text.h"

enum {
    SUGGESTIONS_MOST = 3
};

/* Start from `{.typed = word}`. */
struct suggestions {
    const char *typed;
    /* Nearest first. */
    struct suggestion {
        const char *name;
        size_t distance;
    } items[SUGGESTIONS_MOST];
    size_t count;
};

/* Keeps `name` itself, not a copy, if it is near enough. Cheap enough for every symbol of a file.
 */
void suggestions_consider(struct suggestions *suggestions, const char *name);

/* Adds "; did you mean 'a' or 'b'?", with `prefix` before each name, or nothing if none is near. */
void suggestions_describe(const struct suggestions *suggestions, const char *prefix,
                          struct text *text);
