#include "tracer/filters/options.h"

static const struct option_row rows[] = {
    {"filter", 'F', OPTION_STRINGS(struct filter_options, only, "PATTERN"),
     "only these functions and what they call"},
    {"notrace", 'N', OPTION_STRINGS(struct filter_options, without, "PATTERN"),
     "hide these functions and what they call"},
    {"hide", 'H', OPTION_STRINGS(struct filter_options, hidden, "PATTERN"),
     "hide these functions, but not what they call"},
    {"callers", 'C', OPTION_STRINGS(struct filter_options, targets, "PATTERN"),
     "only the paths that lead to these functions"},
    {"depth", 'D', OPTION_NUMBER(struct filter_options, depth, "N", 1, INT32_MAX),
     "at most N levels"},
    {"time-filter", 't', OPTION_TIME(struct filter_options, least_ns, 0),
     "only calls that took at least TIME"},
    {"tid", 0, OPTION_NUMBERS(struct filter_options, tids, "TID", 1, INT32_MAX),
     "only this thread"},
    {"tail", 0, OPTION_NUMBER(struct filter_options, tail, "N", 1, FILTER_MOST_TAIL),
     "only the last N calls, under the frames that were open"},
    {"hide-std", 0, OPTION_FLAG(struct filter_options, hides_standard_library),
     "hide the insides of the C++, Rust and Go standard libraries"},
};

const struct option_group filter_option_group = {
    OPTION_GROUP("What gets shown", struct filter_options, rows),
    .notes = "Filters combine: a call is shown if it passes them all. -D counts the levels that "
             "the others leave, and --tail the calls that they leave.",
};
