/*
 * Commands. Each is one file in tracer/commands/, and the linker gathers them.
 *
 *     COMMAND(replay) = {
 *         .name = "replay",
 *         .task = TASK_READ,
 *         .summary = "print the call tree of a trace",
 *         .operands = {"[FILE]", .most = 1},
 *         .groups = {&filter_option_group, &view_option_group},
 *         .examples = {{"calltap replay -t 1ms", "only the calls that took a millisecond"}},
 *         .run = replay,
 *     };
 */
#pragma once

#include "base/error.h"
#include "base/option.h"

enum {
    COMMAND_MOST_GROUPS = 12,
    COMMAND_MOST_EXAMPLES = 8
};

/* The heading that a command has in help. */
enum task {
    /* These pass on the program's status, so their own failures exit 125, 126 and 127. */
    TASK_TRACE,
    TASK_READ,
    TASK_INSPECT,
    TASK_LEARN,
};

struct command_operands {
    /* As in a usage line. */
    const char *usage;
    size_t least, most;
    /* They are a program and its arguments: any number of them, and options end at the first. */
    bool are_program;
};

struct example {
    const char *line, *purpose;
};

/* One parsed command line. Its strings are those of argv. */
struct invocation {
    const struct command *command;
    /* Ends with NULL. */
    char **operands;
    size_t operand_count;
    /* The struct of each of the command's groups. */
    void *options[COMMAND_MOST_GROUPS];
    /* A command that succeeds may set one of these: calltap exits with it, or dies of it. */
    int exit_status, exit_signal;
};

struct command {
    const char *name;
    enum task task;
    /* In lower case, with no full stop. */
    const char *summary;
    /* Paragraphs for help and the man page, or NULL. */
    const char *description;
    struct command_operands operands;
    const struct option_group *groups[COMMAND_MOST_GROUPS];
    struct example examples[COMMAND_MOST_EXAMPLES];
    /* Its long options may be written with one dash, as gdb's are. */
    bool takes_single_dash;
    /* The status of a failure, where 1 already has a meaning. */
    int failure_status;
    /* `main` prints the error, and reports a failure to write stdout. */
    bool (*run)(struct invocation *invocation, struct error *error);
};

#define COMMAND(identifier)                                                                        \
    static const struct command identifier##_command;                                              \
    __attribute__((                                                                                \
        used,                                                                                      \
        section("calltap_commands"))) static const struct command *const identifier##_entry =      \
        &identifier##_command;                                                                     \
    static const struct command identifier##_command

/* The filled struct of `group`, which is one of the command's. It lives as long as `invocation`. */
__attribute__((returns_nonnull)) void *invocation_options(const struct invocation *invocation,
                                                          const struct option_group *group);
