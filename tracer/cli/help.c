#include "tracer/cli/help.h"

#include "tracer/cli/commands.h"
#include "tracer/cli/value.h"

#include <ctype.h>

#define TAGLINE "trace every function call of an unmodified program"

static const char *const task_titles[] = {
    [TASK_TRACE] = "Trace a program",
    [TASK_READ] = "Read a trace",
    [TASK_INSPECT] = "Look inside a program",
    [TASK_LEARN] = "Learn more",
};

static const char introduction[] =
    "calltap shows every function call of a program, with its arguments, result and duration. "
    "The program needs no rebuild and no preloaded library, and calltap needs no root.\n"
    "With no command it runs PROGRAM and prints the call tree as it grows. To trace a program "
    "that has a command's name, put -- before it: calltap -- diff a b.";

static const char exit_statuses[] =
    "Tracing exits with the program's own status, and a shell sees 128+N if signal N killed it. "
    "A detach from -p exits 0. calltap's own failures exit 125, 126 (the program cannot be "
    "executed) or 127 (it was not found).\n"
    "diff exits 0 if the runs are the same, 1 if they differ and 2 on failure. The other commands "
    "exit 0, 1 on failure, or 2 on a mistake in the command line.";

struct groups ARRAY_OF(const struct option_group *);

static void write_introduction(const struct markup *markup)
{
    markup_usage(markup, "calltap [COMMAND] [OPTIONS] [--] [PROGRAM [ARG...] | -p PID | FILE]");
    markup_paragraphs(markup, introduction);
}

static void write_options(const struct markup *markup, const struct option_group *group)
{
    for (size_t i = 0; i < group->row_count; i++) {
        const struct option_row *row = &group->rows[i];
        SCOPED_TEXT struct text literal = {0};
        if (row->letter)
            text_add_format(&literal, "-%c, --%s", row->letter, row->name);
        else
            text_add_format(&literal, "    --%s", row->name);
        if (row->value.name)
            text_add_format(&literal, " %s", row->value.name);
        SCOPED_FREE char *meaning = string_format(
            "%s%s", row->help, option_value_repeats(&row->value) ? "; repeatable" : "");
        markup_entry(markup, text_string(&literal), meaning);
    }
    markup_list_end(markup);
    if (group->notes)
        markup_paragraphs(markup, group->notes);
}

static void write_synopsis(const struct markup *markup, const struct command *command)
{
    SCOPED_FREE char *usage =
        string_format("calltap %s%s %s", command->name, command->groups[0] ? " [OPTIONS]" : "",
                      command->operands.usage);
    markup_usage(markup, usage);
    SCOPED_FREE char *prose =
        string_format("%c%s.\n%s", toupper((unsigned char)command->summary[0]),
                      command->summary + 1, command->description ? command->description : "");
    markup_paragraphs(markup, prose);
}

static void write_examples(const struct markup *markup, const struct command *command, size_t most)
{
    for (size_t i = 0; i < most && command->examples[i].line; i++)
        markup_entry(markup, command->examples[i].line, command->examples[i].purpose);
}

void help_write_overview(FILE *file)
{
    const struct markup markup = {MARKUP_TEXT, file};
    write_introduction(&markup);
    SCOPED_ARRAY struct commands commands = commands_in_order();
    for (size_t task = 0; task < COUNT_OF(task_titles); task++) {
        markup_heading(&markup, 1, task_titles[task]);
        ARRAY_EACH(command, &commands) {
            if ((*command)->task == task)
                markup_entry(&markup, (*command)->name, (*command)->summary);
        }
        markup_list_end(&markup);
    }
    markup_heading(&markup, 1, "Examples");
    ARRAY_EACH(command, &commands)
        write_examples(&markup, *command, (*command)->task == TASK_TRACE ? 3 : 1);
    markup_list_end(&markup);
    fputs("'calltap " DEFAULT_COMMAND " --help' lists the options of 'calltap PROGRAM'.\n", file);
}

void help_write_command(const struct markup *markup, const struct command *command)
{
    write_synopsis(markup, command);
    for (size_t i = 0; i < command_group_count(command); i++) {
        markup_heading(markup, 1, command->groups[i]->title);
        write_options(markup, command->groups[i]);
    }
    if (command->examples[0].line) {
        markup_heading(markup, 1, "Examples");
        write_examples(markup, command, COMMAND_MOST_EXAMPLES);
    }
}

/* Adds the names of the commands that take `group`, and counts them. */
static size_t add_takers(const struct commands *commands, const struct option_group *group,
                         struct text *names)
{
    size_t takers = 0;
    ARRAY_EACH(command, commands) {
        for (size_t i = 0; i < command_group_count(*command); i++) {
            if ((*command)->groups[i] == group)
                text_add_format(names, "%s%s", takers++ ? ", " : "", (*command)->name);
        }
    }
    return takers;
}

static void groups_add_once(struct groups *groups, const struct option_group *group)
{
    ARRAY_EACH(known, groups) {
        if (*known == group)
            return;
    }
    ARRAY_PUSH(groups, group);
}

/* Writes the options that are the command's alone, and adds its other groups to `shared`. */
static void write_manual_entry(const struct markup *markup, const struct commands *commands,
                               const struct command *command, struct groups *shared)
{
    markup_heading(markup, 2, command->name);
    write_synopsis(markup, command);
    SCOPED_TEXT struct text references = {0};
    for (size_t i = 0; i < command_group_count(command); i++) {
        const struct option_group *group = command->groups[i];
        SCOPED_TEXT struct text takers = {0};
        if (add_takers(commands, group, &takers) == 1) {
            write_options(markup, group);
            continue;
        }
        groups_add_once(shared, group);
        text_add_format(&references, "%s\"%s\"",
                        references.length ? ", " : "It takes the options under ", group->title);
    }
    text_add(&references, references.length ? "." : "");
    text_add(&references, command->examples[0].line ? " For example:" : "");
    markup_paragraphs(markup, text_string(&references) + (references.bytes[0] == ' '));
    write_examples(markup, command, COMMAND_MOST_EXAMPLES);
    markup_list_end(markup);
}

static void write_title(const struct markup *markup)
{
    switch (markup->format) {
    case MARKUP_TEXT:
        break;
    case MARKUP_MAN:
        fputs(".TH CALLTAP 1 \"\" \"calltap " CALLTAP_VERSION "\"\n.nh\n.ad l\n"
              ".SH NAME\ncalltap \\- " TAGLINE "\n.SH SYNOPSIS\n",
              markup->file);
        break;
    case MARKUP_MARKDOWN:
        fputs("# Commands and options\n\nThis page is the output of "
              "`calltap help --format markdown`.\n\n",
              markup->file);
        break;
    }
}

void help_write_manual(const struct markup *markup)
{
    write_title(markup);
    write_introduction(markup);
    markup_heading(markup, 1, "Commands");
    SCOPED_ARRAY struct commands commands = commands_in_order();
    SCOPED_ARRAY struct groups shared = {0};
    ARRAY_EACH(command, &commands)
        write_manual_entry(markup, &commands, *command, &shared);

    ARRAY_EACH(group, &shared) {
        markup_heading(markup, 1, (*group)->title);
        SCOPED_TEXT struct text takers = {0};
        text_add(&takers, "For ");
        add_takers(&commands, *group, &takers);
        text_add_char(&takers, '.');
        markup_paragraphs(markup, text_string(&takers));
        write_options(markup, *group);
    }
    markup_heading(markup, 1, "Exit status");
    markup_paragraphs(markup, exit_statuses);
    markup_heading(markup, 1, "See also");
    markup_paragraphs(markup, "gdb(1), ltrace(1), strace(1), uftrace(1), ptrace(2)");
}
