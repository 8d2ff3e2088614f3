#include "tracer/cli/completion.h"

#include "tracer/cli/commands.h"
#include "tracer/cli/value.h"

/* `_calltap_describe COMMAND`, which comes from the tables, sets the variables that this reads. */
static const char bash_completer[] =
    "_calltap_offer() {\n"
    "    case $1 in\n"
    "    FILE | OUT | SCRIPT) set -- -f ;;\n"
    "    DIR) set -- -d ;;\n"
    "    PROGRAM) set -- -c ;;\n"
    "    PID) set -- -W \"$(cd /proc && echo [0-9]*)\" ;;\n"
    "    COMMAND) set -- -W \"$commands\" ;;\n"
    "    *'|'*) set -- -W \"${1//|/ }\" ;;\n"
    "    *) return ;;\n"
    "    esac\n"
    "    mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen \"$@\" -- \"$word\")\n"
    "}\n\n"
    "_calltap() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} at=2 awaited='' commands options operand\n"
    "    local -A values\n"
    "    if ((COMP_CWORD == 1)) || ! _calltap_describe \"${COMP_WORDS[1]}\"; then\n"
    "        at=1\n"
    "        _calltap_describe " DEFAULT_COMMAND "\n"
    "    fi\n"
    "    for ((; at < COMP_CWORD; at++)); do\n"
    "        case $awaited,${COMP_WORDS[at]} in\n"
    "        *,=) ;;\n"
    "        ,--) options= ;;\n"
    "        ,-*) awaited=${options:+${values[${COMP_WORDS[at]}]-}} ;;\n"
    "        ,*) [[ $operand != PROGRAM ]] || options='' operand=FILE ;;\n"
    "        *) awaited= ;;\n"
    "        esac\n"
    "    done\n"
    "    word=${word#=}\n"
    "    COMPREPLY=()\n"
    "    if [[ $awaited ]]; then\n"
    "        _calltap_offer \"$awaited\"\n"
    "    elif [[ $word == -* ]]; then\n"
    "        _calltap_offer \"$options\"\n"
    "    else\n"
    "        ((COMP_CWORD > 1)) || _calltap_offer COMMAND\n"
    "        [[ $COMP_CWORD == 1 && ! $word ]] || _calltap_offer \"$operand\"\n"
    "    fi\n"
    "}\n\n"
    "complete -o filenames -F _calltap calltap\n";

static const char *operand_name(const struct command *command)
{
    if (command->operands.are_program)
        return "PROGRAM";
    return strstr(command->operands.usage, "COMMAND") ? "COMMAND" : "FILE";
}

static void write_bash_command(FILE *file, const struct command *command)
{
    SCOPED_ARRAY struct command_options options = command_options(command);
    fprintf(file, "    %s)\n        operand=%s\n        options='--help|--version", command->name,
            operand_name(command));
    ARRAY_EACH(option, &options)
        fprintf(file, "|--%s", option->row->name);
    fputs("'\n        values=(", file);
    ARRAY_EACH(option, &options) {
        const struct option_row *row = option->row;
        if (!row->value.name)
            continue;
        /* A name such as 'FUNCTION: EXPR' brings its own quotes. */
        fprintf(file, " [--%s]=\"%s\"", row->name, row->value.name);
        if (row->letter)
            fprintf(file, " [-%c]=\"%s\"", row->letter, row->value.name);
    }
    fputs(" )\n        ;;\n", file);
}

void completion_write_bash(FILE *file)
{
    SCOPED_ARRAY struct commands commands = commands_in_order();
    fputs("# shellcheck shell=bash\n\n_calltap_describe() {\n    commands='", file);
    ARRAY_EACH(command, &commands)
        fprintf(file, " %s", (*command)->name);
    fputs("'\n    case $1 in\n", file);
    ARRAY_EACH(command, &commands)
        write_bash_command(file, *command);
    fprintf(file, "    *) return 1 ;;\n    esac\n}\n\n%s", bash_completer);
}

/* For use inside single quotes, in a specification where brackets and colons have meanings. */
static void write_zsh_text(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", file);
        else
            fprintf(file, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static void write_zsh_value(FILE *file, const char *name)
{
    static const struct {
        const char *name, *action;
    } actions[] = {{"FILE", "_files"},   {"OUT", "_files"}, {"SCRIPT", "_files"},
                   {"DIR", "_files -/"}, {"PID", "_pids"},  {"COMMAND", "_calltap_commands"}};
    fputc(':', file);
    write_zsh_text(file, name);
    fputc(':', file);
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(actions[i].name, name) == 0)
            fputs(actions[i].action, file);
    }
    if (strchr(name, '|')) {
        fputc('(', file);
        for (; *name; name++)
            fputc(*name == '|' ? ' ' : *name, file);
        fputc(')', file);
    }
}

/* `joint` tells zsh how a value may follow `spelling`. */
static void write_zsh_option(FILE *file, const struct option_row *row, const char *spelling,
                             const char *joint)
{
    fprintf(file, "            '%s%s%s[", option_value_repeats(&row->value) ? "*" : "", spelling,
            row->value.name ? joint : "");
    write_zsh_text(file, row->help);
    fputc(']', file);
    if (row->value.name)
        write_zsh_value(file, row->value.name);
    fputs("' \\\n", file);
}

static void write_zsh_command(FILE *file, const struct command *command)
{
    fprintf(file, "    %s)\n        _arguments -s -S '--help[describe this command]' \\\n",
            command->name);
    SCOPED_ARRAY struct command_options options = command_options(command);
    ARRAY_EACH(option, &options) {
        SCOPED_FREE char *long_form = string_format("--%s", option->row->name);
        write_zsh_option(file, option->row, long_form, "=");
        if (option->row->letter)
            write_zsh_option(file, option->row, (char[]){'-', option->row->letter, '\0'}, "+");
    }
    if (command->operands.are_program) {
        fputs("            '(-):PROGRAM:_command_names -e' '*::ARG:_normal", file);
    } else {
        fputs("            '*", file);
        write_zsh_value(file, operand_name(command));
    }
    fputs("'\n        ;;\n", file);
}

void completion_write_zsh(FILE *file)
{
    SCOPED_ARRAY struct commands commands = commands_in_order();
    fputs("#compdef calltap\n\nlocal command=" DEFAULT_COMMAND "\nlocal -a summaries=(\n", file);
    ARRAY_EACH(command, &commands) {
        fprintf(file, "    '%s:", (*command)->name);
        write_zsh_text(file, (*command)->summary);
        fputs("'\n", file);
    }
    fputs(")\n\n"
          "_calltap_commands() { _describe command summaries }\n\n"
          "if ((CURRENT == 2)); then\n"
          "    _calltap_commands\n"
          "    [[ $PREFIX ]] || return\n"
          "elif ((${${(@)summaries%%:*}[(Ie)$words[2]]})); then\n"
          "    command=$words[2]\n"
          "    shift words\n"
          "    ((CURRENT--))\n"
          "fi\n\n"
          "case $command in\n",
          file);
    ARRAY_EACH(command, &commands)
        write_zsh_command(file, *command);
    fputs("esac\n", file);
}
