/* calltap replay: the call tree of a trace. */
#include "tracer/cli/command.h"
#include "tracer/views/tree.h"

static bool replay(struct invocation *invocation, struct error *error)
{
    SCOPED_READING struct reading reading = {0};
    if (!reading_open(&reading, invocation->operands[0],
                      invocation_options(invocation, &filter_option_group),
                      invocation_options(invocation, &view_option_group), error))
        return false;
    tree_print(&reading);
    return reading_finish(&reading, error);
}

COMMAND(replay) = {
    .name = "replay",
    .task = TASK_READ,
    .summary = "print the call tree of a trace",
    .description = "FILE is calltap.data by default, and '-' is standard input. On a terminal the "
                   "tree is coloured and paged, and long runs of like calls are folded.",
    .operands = {"[FILE]", .most = 1},
    .groups = {&filter_option_group, &view_option_group},
    .examples =
        {
            {"calltap replay -F parse -D 3", "parse and two levels of what it calls"},
            {"calltap replay -t 1ms", "only the calls that took a millisecond"},
            {"calltap replay -C fopen", "every path that led to fopen"},
            {"calltap replay --tail 20", "the last 20 calls, at once on a trace of any size"},
        },
    .run = replay,
};
