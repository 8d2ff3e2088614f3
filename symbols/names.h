/* Names as people write them, from names as they are linked. */
#pragma once

#include "base/text.h"

#include <stdbool.h>

/*
 * Appends the source name for a linkage name of C, C++, Rust or Go: `_ZN2ns1fB5cxx11Ei.isra.0`
 * gives `ns::f`. A name that is not mangled only loses its clone suffixes.
 */
void name_add_source(struct text *text, const char *linkage_name);

/* The length of a linkage name without suffixes such as `.isra.0`, `.cold` and `.llvm.123`. */
size_t name_stem_length(const char *linkage_name);

bool name_is_mangled(const char *linkage_name);
bool name_is_rust(const char *linkage_name);

/* A source name or linkage name that is sought among many, with next to no demangling. */
struct name_query {
    const char *name;
    /* A part of `name` that mangling leaves as it is. May be empty. */
    char word[64];
};

/* Keeps `name`, not a copy. One without template arguments matches every instantiation. */
struct name_query name_query_for(const char *name);
/* Costs one strstr, and is false for most names that do not match. */
bool name_query_may_match(const struct name_query *query, const char *linkage_name);
bool name_query_matches(const struct name_query *query, const char *linkage_name);
bool name_query_matches_source(const struct name_query *query, const char *source_name);
