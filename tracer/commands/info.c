/* calltap info: what a trace says of its run. */
#include "tracer/views/info.h"
#include "tracer/cli/command.h"

struct info_options {
    bool is_json, is_verbose;
};

static const struct option_row rows[] = {
    {"format", 0, OPTION_CHOICE(struct info_options, is_json, "text|json", false),
     "text for people, json for scripts"},
    {"verbose", 'v', OPTION_FLAG(struct info_options, is_verbose),
     "every module in full, however many there are"},
};

static const struct option_group info_option_group = {
    OPTION_GROUP("Info", struct info_options, rows),
};

static bool info(struct invocation *invocation, struct error *error)
{
    static const struct filter_options everything;
    static const struct view_options usual;
    const struct info_options *options = invocation_options(invocation, &info_option_group);
    SCOPED_READING struct reading reading = {0};
    if (!reading_open(&reading, invocation->operands[0], &everything, &usual, error))
        return false;
    if (options->is_json)
        info_print_json(&reading);
    else
        info_print_text(&reading, options->is_verbose);
    return reading_finish(&reading, error);
}

COMMAND(info) = {
    .name = "info",
    .task = TASK_READ,
    .summary = "the command, the counts, and what was probed in each module",
    .operands = {"[FILE]", .most = 1},
    .groups = {&info_option_group},
    .examples = {{"calltap info --format json | jq .lost_events", "whether the trace is whole"}},
    .run = info,
};
