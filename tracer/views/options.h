/* How a view looks. All zeros is right for a terminal and for a pipe alike. */
#pragma once

#include "base/option.h"

enum when {
    WHEN_TERMINAL,
    WHEN_ALWAYS,
    WHEN_NEVER,
};

struct view_options {
    enum when color, fold;
    bool shows_source;
    bool has_full_names;
    bool has_no_pager;
};

/* For a call tree; for views that do not fold; for the tui; and for exports, which only name. */
extern const struct option_group view_option_group, table_option_group, screen_option_group,
    naming_option_group;
