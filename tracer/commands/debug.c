/* The front end of `calltap debug`. The session itself, prompt and all, runs in the holder. */
#include "tracer/debugger/debug.h"
#include "tracer/cli/command.h"

#include <limits.h>
#include <sys/wait.h>

struct debug_options {
    pid_t pid;
    struct strings scripts, commands;
    bool is_batch, is_ignored;
    uint64_t history_bytes;
};

static const struct option_row rows[] = {
    {"pid", 'p', OPTION_NUMBER(struct debug_options, pid, "PID", 1, INT_MAX),
     "attach to a running process"},
    {"command", 'x', OPTION_STRINGS(struct debug_options, scripts, "SCRIPT"),
     "first run the commands in SCRIPT"},
    {"ex", 0, OPTION_STRINGS(struct debug_options, commands, "COMMAND"), "first run COMMAND"},
    {"batch", 0, OPTION_FLAG(struct debug_options, is_batch),
     "end after those, with status 1 if any of them failed"},
    {"last", 0, OPTION_SIZE(struct debug_options, history_bytes, 1 << 20, 1ULL << 40),
     "keep the newest SIZE of traced calls, 64M by default"},
    {"args", 0, OPTION_FLAG(struct debug_options, is_ignored),
     "accepted as in gdb; what follows PROGRAM is always its arguments"},
    {"quiet", 'q', OPTION_FLAG(struct debug_options, is_ignored),
     "accepted as in gdb; there is no banner"},
};
static const struct option_group debug_option_group = {
    OPTION_GROUP("The session", struct debug_options, rows),
    .defaults = &(struct debug_options){.history_bytes = 64 << 20},
};

/* The strings are those of argv, which lie in memory in the order in which they were typed. */
static int opening_compare(const void *left, const void *right)
{
    return ORDER_OF((uintptr_t)((const struct opening *)left)->text,
                    (uintptr_t)((const struct opening *)right)->text);
}

static bool debug(struct invocation *invocation, struct error *error)
{
    const struct debug_options *options = invocation_options(invocation, &debug_option_group);
    if (options->pid && invocation->operand_count)
        return error_of_kind(error, ERROR_USAGE,
                             "name a program to run, or a process with -p PID, but not both");
    struct debug_plan plan = {
        .command = invocation->operands,
        .pid = options->pid,
        .is_batch = options->is_batch,
        .history_bytes = options->history_bytes,
        .probing = invocation_options(invocation, &probe_option_group),
        .values = invocation_options(invocation, &value_option_group),
    };
    ARRAY_EACH(script, &options->scripts)
        ARRAY_PUSH(&plan.openings, (struct opening){*script, .is_file = true});
    ARRAY_EACH(command, &options->commands)
        ARRAY_PUSH(&plan.openings, (struct opening){*command, .is_file = false});
    ARRAY_SORT(&plan.openings, opening_compare);

    struct holder holder;
    bool has_started = holder_start(&holder, debug_run, &plan, error);
    ARRAY_FREE(&plan.openings);
    if (!has_started)
        return false;
    bool has_run = holder_finish(&holder, error);
    invocation->exit_status = WEXITSTATUS(holder.outcome->wait_status);
    holder_deinit(&holder);
    return has_run;
}

COMMAND(debug) = {
    .name = "debug",
    .task = TASK_INSPECT,
    .summary = "stop a program, look at it and step it, as gdb does, with a history of its calls",
    .description =
        "The commands are gdb's: `help` in a session lists them. Nothing is traced until `trace "
        "PATTERN` or -P asks for it; from then on, `history` shows the calls that led to each "
        "stop.",
    .operands = {"(PROGRAM [ARG...] | -p PID)", .are_program = true},
    .groups = {&debug_option_group, &probe_option_group, &value_option_group},
    .takes_single_dash = true,
    .examples = {{"calltap debug ./server --port 80", "a prompt, with the program ready to run"},
                 {"calltap debug --batch --ex 'break-return parse if $ret < 0' --ex run --ex bt "
                  "./server",
                  "the first failure of parse, and who called it"},
                 {"calltap debug -p 1234", "stops a running process; `detach` lets it go"}},
    .run = debug,
};
