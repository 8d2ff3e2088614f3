#include "tracer/session/options.h"

static const struct option_row rows[] = {
    {"pid", 'p', OPTION_NUMBERS(struct process_options, pids, "PID", 1, INT32_MAX),
     "attach to this running process; Ctrl-C detaches"},
    {"children", 0, OPTION_FLAG(struct process_options, takes_children),
     "with -p, also attach to the descendants that it has already"},
    {"no-follow", 0, OPTION_FLAG(struct process_options, releases_forks),
     "release forked children, with their code restored"},
    {"duration", 0, OPTION_TIME(struct process_options, duration_ns, 1),
     "detach after this long, such as 500ms or 2s"},
    {"on-full", 0, OPTION_CHOICE(struct process_options, on_full, "wait|drop", FULL_POLICY_WAIT),
     "when calltap falls behind, hold the program up or leave calls out and mark the gap; wait, "
     "except for the live tree of an attached process"},
};

const struct option_group process_option_group = {
    OPTION_GROUP("Which processes, and for how long", struct process_options, rows),
};
