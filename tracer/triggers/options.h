/* When to record. All zeros records everything. `--if` is among the options for values. */
#pragma once

#include "base/option.h"

struct trigger_options {
    /* Patterns. */
    struct strings starts, stops, dumps;
    uint64_t count;
    uint64_t last_bytes;
};

extern const struct option_group trigger_option_group;
