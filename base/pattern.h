/*
 * Patterns: `GLOB[@MODULE-GLOB]`, the one way in which users name functions.
 *
 * A pattern always matches a name that it equals, even one with `*` or `[` in it. One without
 * template arguments matches every instantiation. A module glob is tried on the file's base name,
 * also less its version and its ".so" (`libc` is libc.so.6), or on the whole path if it has a `/`.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"

enum {
    PATTERN_MAX_LENGTH = 4096
};

struct pattern {
    /* As it was typed, less the spaces around it. */
    char *text;
    char *name;
    /* NULL if none was given. */
    char *module;
    /* How many characters of `name` come before its first wildcard. */
    size_t literal_length;
};

struct patterns ARRAY_OF(struct pattern);

/* Fails with ERROR_USAGE, leaving nothing to free. `@MODULE` alone means `*@MODULE`. */
MUST_CHECK bool pattern_init(struct pattern *pattern, const char *text, struct error *error);
void pattern_deinit(struct pattern *pattern);

static inline bool pattern_has_wildcard(const struct pattern *pattern)
{
    return pattern->name[pattern->literal_length] != '\0';
}

/* `name` is a source name or a linkage name; NULL matches nothing. */
bool pattern_matches_name(const struct pattern *pattern, const char *name);

/* True too for a pattern that names no module. `module` is a path or a base name. */
bool pattern_matches_module(const struct pattern *pattern, const char *module);

/* `linkage_name` may be NULL. */
bool pattern_matches(const struct pattern *pattern, const char *name, const char *linkage_name,
                     const char *module);

/* For a MODULE-GLOB that stands alone. */
bool module_glob_matches(const char *glob, const char *module);

/* Appends one pattern for each of `texts`. */
MUST_CHECK bool patterns_add(struct patterns *patterns, const struct strings *texts,
                             struct error *error);
void patterns_deinit(struct patterns *patterns);
