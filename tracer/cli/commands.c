#include "tracer/cli/commands.h"

#include "base/suggestion.h"

/* The linker marks the bounds of the section that COMMAND fills. */
extern const struct command *const commands_start[] __asm__("__start_calltap_commands");
extern const struct command *const commands_stop[] __asm__("__stop_calltap_commands");

static const char *sorting_name(const struct command *command)
{
    return strcmp(command->name, DEFAULT_COMMAND) == 0 ? "" : command->name;
}

static int compare_commands(const void *left_item, const void *right_item)
{
    const struct command *left = *(const struct command *const *)left_item;
    const struct command *right = *(const struct command *const *)right_item;
    if (left->task != right->task)
        return ORDER_OF(left->task, right->task);
    return strcmp(sorting_name(left), sorting_name(right));
}

struct commands commands_in_order(void)
{
    struct commands commands = {0};
    ARRAY_APPEND(&commands, commands_start, commands_stop - commands_start);
    ARRAY_SORT(&commands, compare_commands);
    return commands;
}

const struct command *command_named(const char *name)
{
    for (const struct command *const *command = commands_start; command < commands_stop; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

void commands_suggest(const char *typed, struct text *text)
{
    struct suggestions suggestions = {.typed = typed};
    for (const struct command *const *command = commands_start; command < commands_stop; command++)
        suggestions_consider(&suggestions, (*command)->name);
    suggestions_describe(&suggestions, "calltap ", text);
}

size_t command_group_count(const struct command *command)
{
    size_t count = 0;
    while (count < COMMAND_MOST_GROUPS && command->groups[count])
        count++;
    return count;
}

struct command_options command_options(const struct command *command)
{
    struct command_options options = {0};
    for (size_t index = 0; index < command_group_count(command); index++) {
        const struct option_group *group = command->groups[index];
        for (size_t row = 0; row < group->row_count; row++)
            ARRAY_PUSH(&options, (struct command_option){&group->rows[row], index});
    }
    return options;
}
