/* `help` and `complete`. */
#include "tracer/debugger/commands.h"
#include "tracer/debugger/completion.h"
#include "tracer/debugger/console.h"

static void say_summary(const struct debug_command *command)
{
    say("  %-20s %.*s\n", command->name, (int)strcspn(command->help, "\n"), command->help);
}

static void say_overview(void)
{
    for (const struct command_group *const *group = COMMAND_GROUPS; *group; group++) {
        say("%s\n", (*group)->title);
        ARRAY_EACH(command, *group)
            say_summary(command);
    }
    say("\nType \"help COMMAND\" for more. Names may be cut short, as in gdb, and Tab "
        "completes.\n");
}

/* Returns how many commands have two words, of which this is the first. */
static size_t say_subcommands(struct word prefix)
{
    size_t count = 0;
    for (const struct command_group *const *group = COMMAND_GROUPS; *group; group++) {
        ARRAY_EACH(command, *group) {
            if (word_abbreviates(prefix, command->name) && command->name[prefix.length] == ' ') {
                say_summary(command);
                count++;
            }
        }
    }
    return count;
}

static bool help(struct debugger *debugger, const char *arguments, struct error *error)
{
    (void)debugger;
    if (!*arguments) {
        say_overview();
        return true;
    }
    const struct debug_command *command;
    const char *rest;
    bool is_found = command_find(arguments, &command, &rest, error);
    if (is_found) {
        say("Usage: %s%s%s\n%s\n", command->name, *command->usage ? " " : "", command->usage,
            command->help);
        if (command->aliases)
            say("Short forms: %s\n", command->aliases);
    }
    struct word first = word_take(&arguments);
    return (!*arguments && say_subcommands(command_expand(first))) || is_found;
}

static bool complete(struct debugger *debugger, const char *arguments, struct error *error)
{
    (void)error;
    SCOPED(completions_deinit) struct completions completions = {0};
    completions_find(&completions, debugger, arguments);
    ARRAY_EACH(word, &completions.words)
        say("%.*s%s\n", (int)completions.offset, arguments, *word);
    return true;
}

static const struct debug_command commands[] = {
    {"help", "h", "[COMMAND]", "List the commands, or describe one.", help, .takes = TAKES_COMMAND},
    {"complete", NULL, "LINE", "List the ways in which Tab could complete a line.", complete,
     .takes = TAKES_COMMAND},
};

const struct command_group help_commands = COMMAND_GROUP("Help", commands);
