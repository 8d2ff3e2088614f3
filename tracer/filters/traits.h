/* What the filter's options say about each function, worked out once for each. */
#pragma once

#include "base/pattern.h"
#include "base/table.h"
#include "tracer/filters/options.h"
#include "tracer/stacks/catalog.h"

enum {
    TRAIT_PATTERN_KINDS = 4
};

enum trait {
    /* It matches -F, -N, -H or -C. With no -F or no -C, every function does. */
    TRAIT_ONLY = 1 << 0,
    TRAIT_WITHOUT = 1 << 1,
    TRAIT_HIDDEN = 1 << 2,
    TRAIT_TARGET = 1 << 3,
    /* Under --hide-std: it is the standard library's; it is hidden when that library calls it. */
    TRAIT_STANDARD = 1 << 4,
    TRAIT_INSIDE = 1 << 5,
    TRAIT_KNOWN = 1 << 6,
};

struct traits {
    const struct catalog *catalog;
    /* Those at `n` give the trait `1 << n`. */
    struct patterns patterns[TRAIT_PATTERN_KINDS];
    bool hides_standard_library;
    ARRAY(uint8_t) by_function;
};

/* Call `traits_deinit` even if this fails. */
MUST_CHECK bool traits_init(struct traits *traits, const struct filter_options *options,
                            const struct catalog *catalog, struct error *error);
void traits_deinit(struct traits *traits);

uint8_t traits_work_out(const struct traits *traits, uint32_t function);

static inline uint8_t traits_of(struct traits *traits, uint32_t function)
{
    uint8_t *known = TABLE_AT(&traits->by_function, function);
    if (UNLIKELY(!*known))
        *known = traits_work_out(traits, function);
    return *known;
}

/* Adds an allocated warning for each pattern that matches nothing. */
void traits_list_unmatched(const struct traits *traits, struct strings *warnings);

bool pattern_matches_traced(const struct pattern *pattern, const struct catalog *catalog,
                            uint32_t function);

/* NULL if it matches one of the catalog's functions; else an allocated sentence with near names. */
char *pattern_explain_unmatched(const struct pattern *pattern, const char *option,
                                const struct catalog *catalog);
