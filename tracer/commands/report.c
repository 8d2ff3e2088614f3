/* calltap report: calls and time per function, histograms, and the slowest calls. */
#include "tracer/views/report.h"
#include "tracer/cli/command.h"
#include "tracer/views/slowest.h"

static const struct option_row rows[] = {
    {"sort", 's', OPTION_CHOICE(struct report_options, sort, STATISTIC_NAMES, STATISTIC_TOTAL),
     "the column to sort by; total by default"},
    {"by-thread", 0, OPTION_FLAG(struct report_options, is_by_thread), "one table for each thread"},
    {"function", 0, OPTION_STRING(struct report_options, function, "PATTERN"),
     "report on these functions alone, without hiding their callers or callees"},
    {"histogram", 0, OPTION_STRING(struct report_options, histogram, "PATTERN"),
     "how the durations of these functions are spread"},
    {"slowest", 0, OPTION_NUMBER(struct report_options, slowest, "N", 1, SLOWEST_MOST),
     "the N slowest calls, with their arguments, callers and callees"},
    {"format", 0, OPTION_CHOICE(struct report_options, format, "text|csv|json", FORMAT_TEXT),
     "text for people, the others for scripts"},
};

static const struct option_group report_option_group = {
    OPTION_GROUP("Report", struct report_options, rows),
};

static bool report_check(const struct report_options *options, struct error *error)
{
    if (options->histogram && (options->function || options->slowest))
        return error_of_kind(error, ERROR_USAGE, "--histogram cannot be combined with %s",
                             options->function ? "--function" : "--slowest");
    if (options->slowest && options->is_by_thread)
        return error_of_kind(error, ERROR_USAGE,
                             "--slowest cannot be combined with --by-thread; use --tid");
    return true;
}

static bool report(struct invocation *invocation, struct error *error)
{
    const struct report_options *options = invocation_options(invocation, &report_option_group);
    SCOPED_READING struct reading reading = {0};
    SCOPED_SELECTION struct selection selection = {0};
    if (!report_check(options, error) ||
        !reading_open(&reading, invocation->operands[0],
                      invocation_options(invocation, &filter_option_group),
                      invocation_options(invocation, &table_option_group), error) ||
        !selection_init(&selection, options->histogram ? "--histogram" : "--function",
                        options->histogram ? options->histogram : options->function,
                        reading.catalog, error))
        return false;
    bool is_printed = options->slowest ? slowest_print(&reading, options->slowest, options->format,
                                                       &selection, error)
                                       : report_print(&reading, options, &selection, error);
    return is_printed && reading_finish(&reading, error);
}

COMMAND(report) = {
    .name = "report",
    .task = TASK_READ,
    .summary = "calls and time per function",
    .description = "TOTAL is the time in a function and what it called, with recursion counted "
                   "once; SELF leaves out the calls that are shown. The other columns are of "
                   "single calls.",
    .operands = {"[FILE]", .most = 1},
    .groups = {&report_option_group, &filter_option_group, &table_option_group},
    .examples =
        {
            {"calltap report --sort self", "where the time went"},
            {"calltap report --histogram handle", "how long the calls of handle take"},
            {"calltap report --slowest 3 --function handle", "its three slowest calls, and why"},
        },
    .run = report,
};
