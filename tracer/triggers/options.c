#include "tracer/triggers/options.h"

static const struct option_row rows[] = {
    {"start-at", 0, OPTION_STRINGS(struct trigger_options, starts, "PATTERN"),
     "record from the first entry of this function"},
    {"stop-at", 0, OPTION_STRINGS(struct trigger_options, stops, "PATTERN"),
     "detach when this function returns"},
    {"count", 0, OPTION_NUMBER(struct trigger_options, count, "N", 1, INT64_MAX),
     "detach after N calls; with --if, after N calls that pass it"},
    {"last", 0, OPTION_SIZE(struct trigger_options, last_bytes, 1 << 16, 1ULL << 40),
     "flight recorder: keep only the newest SIZE of the trace, such as 64M, and write it at the "
     "end "
     "or on a crash"},
    {"dump-at", 0, OPTION_STRINGS(struct trigger_options, dumps, "PATTERN"),
     "with --last, write the trace when this function is entered, and detach"},
};

const struct option_group trigger_option_group = {
    OPTION_GROUP("When to record", struct trigger_options, rows),
};
