/* What gets shown: the same options when tracing and when reading a trace. */
#pragma once

#include "base/option.h"

enum {
    FILTER_MOST_TAIL = 500000
};

/* All zeros shows everything. */
struct filter_options {
    /* Patterns: -F, -N, -H and -C. */
    struct strings only, without, hidden, targets;
    uint32_t depth;
    uint64_t least_ns;
    struct option_numbers tids;
    uint32_t tail;
    bool hides_standard_library;
};

extern const struct option_group filter_option_group;
