/* calltap graph: the merged call tree, and the callers of a function. */
#include "tracer/views/graph.h"
#include "tracer/cli/command.h"

struct graph_options {
    const char *function;
};

static const struct option_row rows[] = {
    {"function", 0, OPTION_STRING(struct graph_options, function, "PATTERN"),
     "turn the tree over: these functions, and under each its callers"},
};

static const struct option_group graph_option_group = {
    OPTION_GROUP("Graph", struct graph_options, rows),
};

static bool graph(struct invocation *invocation, struct error *error)
{
    const struct graph_options *options = invocation_options(invocation, &graph_option_group);
    SCOPED_READING struct reading reading = {0};
    SCOPED_SELECTION struct selection selection = {0};
    return reading_open(&reading, invocation->operands[0],
                        invocation_options(invocation, &filter_option_group),
                        invocation_options(invocation, &table_option_group), error) &&
           selection_init(&selection, "--function", options->function, reading.catalog, error) &&
           graph_print(&reading, &selection, error) && reading_finish(&reading, error);
}

COMMAND(graph) = {
    .name = "graph",
    .task = TASK_READ,
    .summary = "the merged call tree, with counts and times",
    .description = "Calls that took the same path share a line, whatever thread made them. The "
                   "longest come first.",
    .operands = {"[FILE]", .most = 1},
    .groups = {&graph_option_group, &filter_option_group, &table_option_group},
    .examples =
        {
            {"calltap graph -D 4", "the shape of the run"},
            {"calltap graph --function malloc", "who calls malloc, and how often"},
        },
    .run = graph,
};
