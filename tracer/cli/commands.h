/* All the commands that were linked in, and all the options of one. */
#pragma once

#include "base/text.h"
#include "tracer/cli/command.h"

/* What `calltap PROGRAM` stands for. */
#define DEFAULT_COMMAND "run"

struct commands ARRAY_OF(const struct command *);

/* By task, then by name, with the default command first. The caller frees the array. */
struct commands commands_in_order(void);

/* NULL if there is none. */
const struct command *command_named(const char *name);

/* Adds "; did you mean ...?" if `typed` is near a command's name. */
void commands_suggest(const char *typed, struct text *text);

size_t command_group_count(const struct command *command);

struct command_option {
    const struct option_row *row;
    size_t group_index;
};

struct command_options ARRAY_OF(struct command_option);

/* Those of all its groups. The caller frees the array. */
struct command_options command_options(const struct command *command);
