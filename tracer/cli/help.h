/* --help and the manual, made from the tables of commands and options. */
#pragma once

#include "tracer/cli/command.h"
#include "tracer/cli/markup.h"

/* The commands by task, each with its first example. */
void help_write_overview(FILE *file);

void help_write_command(const struct markup *markup, const struct command *command);

/* Everything. A group of options that several commands take is written once. */
void help_write_manual(const struct markup *markup);
