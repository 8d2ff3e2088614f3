/* Names as people write them, from names as they are linked. */
#pragma once

#include "base/text.h"

#include <stdbool.h>

/*
 * Appends the source name for a linkage name of C, C++, Rust or Go: `_ZN2ns1fB5cxx11Ei.isra.0`
 * gives `ns::f`. A name that is not mangled only loses its clone suffixes.
 */
void name_add_source(struct text *text, const char *linkage_name);

/* Whether `name` is the linkage name itself or its source name. Most misses cost one strstr. */
bool name_matches(const char *linkage_name, const char *name);

/* The length of a linkage name without suffixes such as `.isra.0`, `.cold` and `.llvm.123`. */
size_t name_stem_length(const char *linkage_name);
