/* calltap tui: a trace in the terminal, as a tree, a graph and a report. */
#include "tracer/cli/command.h"
#include "tracer/tui/keys.h"

static bool tui(struct invocation *invocation, struct error *error)
{
    SCOPED_READING struct reading reading = {0};
    return reading_open(&reading, invocation->operands[0],
                        invocation_options(invocation, &filter_option_group),
                        invocation_options(invocation, &screen_option_group), error) &&
           keys_browse(&reading, error);
}

COMMAND(tui) = {
    .name = "tui",
    .task = TASK_READ,
    .summary = "browse a trace in the terminal",
    .description = "The call tree, the graph and the report, with folding, search and source. It "
                   "opens a trace of any size at once. The keys are those of less; h lists them.",
    .operands = {"[FILE]", .most = 1},
    .groups = {&filter_option_group, &screen_option_group},
    .examples =
        {
            {"calltap tui", "browse calltap.data"},
            {"calltap tui -t 1ms", "only the calls that took a millisecond"},
        },
    .run = tui,
};
