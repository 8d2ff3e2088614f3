/* calltap help: the overview, one command, the whole manual, or a shell's completion script. */
#include "tracer/cli/help.h"

#include "tracer/cli/commands.h"
#include "tracer/cli/completion.h"

enum help_format {
    HELP_TEXT = MARKUP_TEXT,
    HELP_MAN = MARKUP_MAN,
    HELP_MARKDOWN = MARKUP_MARKDOWN,
    HELP_BASH,
    HELP_ZSH,
};

struct help_options {
    enum help_format format;
};

static const struct option_row rows[] = {
    {"format", 0,
     OPTION_CHOICE(struct help_options, format, "text|man|markdown|bash|zsh", HELP_TEXT),
     "man and markdown give the whole manual; bash and zsh give a completion script"},
};

static const struct option_group help_option_group = {
    OPTION_GROUP("Options", struct help_options, rows),
};

static bool describe_command(const char *name, enum help_format format, struct error *error)
{
    const struct command *command = command_named(name);
    if (!command) {
        SCOPED_TEXT struct text advice = {0};
        commands_suggest(name, &advice);
        return error_of_kind(error, ERROR_USAGE, "there is no command '%s'%s", name,
                             text_string(&advice));
    }
    if (format != HELP_TEXT)
        return error_of_kind(error, ERROR_USAGE, "that format covers all commands; drop '%s'",
                             name);
    help_write_command(&(struct markup){MARKUP_TEXT, stdout}, command);
    return true;
}

static bool help(struct invocation *invocation, struct error *error)
{
    const struct help_options *options = invocation_options(invocation, &help_option_group);
    if (invocation->operand_count)
        return describe_command(invocation->operands[0], options->format, error);

    switch (options->format) {
    case HELP_TEXT:
        help_write_overview(stdout);
        break;
    case HELP_MAN:
    case HELP_MARKDOWN:
        help_write_manual(&(struct markup){(enum markup_format)options->format, stdout});
        break;
    case HELP_BASH:
        completion_write_bash(stdout);
        break;
    case HELP_ZSH:
        completion_write_zsh(stdout);
        break;
    }
    return true;
}

COMMAND(help) = {
    .name = "help",
    .task = TASK_LEARN,
    .summary = "describe a command, or write the manual or a completion script",
    .operands = {"[COMMAND]", .most = 1},
    .groups = {&help_option_group},
    .examples = {{"calltap help record", "the same as 'calltap record --help'"},
                 {"source <(calltap help --format bash)", "complete commands and options"}},
    .run = help,
};
