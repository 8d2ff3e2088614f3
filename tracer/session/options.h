/* Which processes are traced, and for how long. All zeros is the default. */
#pragma once

#include "base/option.h"

enum full_policy {
    /* Wait, except for the live tree of an attached process. */
    FULL_POLICY_DEFAULT,
    FULL_POLICY_WAIT,
    FULL_POLICY_DROP,
};

struct process_options {
    struct option_numbers pids;
    bool takes_children;
    bool releases_forks;
    uint64_t duration_ns;
    enum full_policy on_full;
};

extern const struct option_group process_option_group;
