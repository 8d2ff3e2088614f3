#include "tracer/cli/invocation.h"

#include "base/suggestion.h"
#include "tracer/cli/commands.h"
#include "tracer/cli/value.h"

#include <assert.h>
#include <getopt.h>

/* What getopt_long returns: a short option's letter, or one of these. */
enum {
    CODE_HELP = 'h',
    CODE_VERSION = 'V',
    CODE_NO_VALUE = ':',
    CODE_UNKNOWN = '?',
    CODE_FIRST_ROW = 256,
};

/* One command's options, and the same in getopt_long's terms. */
struct parser {
    const struct command *command;
    struct command_options options;
    ARRAY(struct option) names;
    struct text letters;
};

static const struct command_option *parser_find(const struct parser *parser, int code)
{
    if (code >= CODE_FIRST_ROW)
        return &parser->options.items[code - CODE_FIRST_ROW];
    ARRAY_EACH(option, &parser->options) {
        if (code && option->row->letter == code)
            return option;
    }
    return NULL;
}

static void parser_add(struct parser *parser, const char *name, char letter, bool takes_value,
                       int code)
{
    ARRAY_EACH(earlier, &parser->names)
        assert(strcmp(earlier->name, name) != 0);
    ARRAY_PUSH(&parser->names,
               (struct option){name, takes_value ? required_argument : no_argument, NULL, code});
    if (letter) {
        assert(!strchr(text_string(&parser->letters), letter));
        text_add_format(&parser->letters, "%c%s", letter, takes_value ? ":" : "");
    }
}

static struct parser parser_create(const struct command *command)
{
    struct parser parser = {.command = command, .options = command_options(command)};
    text_add(&parser.letters, command->operands.are_program ? "+:" : ":");
    for (size_t i = 0; i < parser.options.count; i++) {
        const struct option_row *row = parser.options.items[i].row;
        parser_add(&parser, row->name, row->letter, row->value.name, CODE_FIRST_ROW + (int)i);
    }
    parser_add(&parser, "help", CODE_HELP, false, CODE_HELP);
    parser_add(&parser, "version", CODE_VERSION, false, CODE_VERSION);
    ARRAY_PUSH(&parser.names, (struct option){0});
    return parser;
}

static void parser_destroy(struct parser *parser)
{
    ARRAY_FREE(&parser->options);
    ARRAY_FREE(&parser->names);
    free(parser->letters.bytes);
}

/* Says which other commands take the option, and whether any does. */
static bool add_other_takers(const char *name, int letter, struct text *text)
{
    size_t takers = 0;
    SCOPED_ARRAY struct commands commands = commands_in_order();
    ARRAY_EACH(command, &commands) {
        SCOPED_ARRAY struct command_options options = command_options(*command);
        ARRAY_EACH(option, &options) {
            if (letter ? option->row->letter == letter : strcmp(option->row->name, name) == 0)
                text_add_format(text, "%s%s", takers++ ? ", " : "; it is for ", (*command)->name);
        }
    }
    return takers > 0;
}

/* `letter` is the unknown short option, or 0 when `word` is an unknown long one. */
static bool refuse_unknown(const struct parser *parser, const char *word, int letter,
                           struct error *error)
{
    SCOPED_FREE char *typed = letter ? string_format("-%c", letter)
                                     : string_format("%.*s", (int)strcspn(word, "="), word);
    const char *name = typed + strspn(typed, "-");
    SCOPED_TEXT struct text advice = {0};
    if (!add_other_takers(name, letter, &advice) && !letter) {
        struct suggestions suggestions = {.typed = name};
        for (const struct option *known = parser->names.items; known->name; known++)
            suggestions_consider(&suggestions, known->name);
        suggestions_describe(&suggestions, "--", &advice);
    }
    return error_of_kind(error, ERROR_USAGE, "%s has no option '%s'%s", parser->command->name,
                         typed, text_string(&advice));
}

/* `word` is the argument that getopt_long has just passed. */
static bool apply_option(const struct parser *parser, struct invocation *invocation, int code,
                         const char *word, struct error *error)
{
    bool is_refused = code == CODE_UNKNOWN || code == CODE_NO_VALUE;
    int option_code = is_refused ? optopt : code;
    const struct command_option *option = parser_find(parser, option_code);
    if (option_code == CODE_HELP || option_code == CODE_VERSION)
        return error_of_kind(error, ERROR_USAGE, "%.*s takes no value", (int)strcspn(word, "="),
                             word);
    if (!option)
        return refuse_unknown(parser, word, option_code, error);

    const struct option_row *row = option->row;
    SCOPED_FREE char *spelling = option_code < CODE_FIRST_ROW ? string_format("-%c", row->letter)
                                                              : string_format("--%s", row->name);
    if (code == CODE_UNKNOWN)
        return error_of_kind(error, ERROR_USAGE, "%s takes no value", spelling);
    if (code == CODE_NO_VALUE || (row->value.name && !*optarg))
        return error_of_kind(error, ERROR_USAGE, "%s needs a value: %s", spelling, row->value.name);
    return option_value_store(&row->value, optarg, invocation->options[option->group_index],
                              error) ||
           error_of_kind(error, ERROR_USAGE, "%s: %s", spelling, error->message);
}

static bool check_operands(const struct invocation *invocation, struct error *error)
{
    const char *name = invocation->command->name;
    const struct command_operands *wanted = &invocation->command->operands;
    if (invocation->operand_count < wanted->least)
        return error_of_kind(error, ERROR_USAGE, "%s needs %s", name, wanted->usage);
    if (!wanted->are_program && invocation->operand_count > wanted->most)
        return error_of_kind(error, ERROR_USAGE, "%s takes %s, so '%s' is one too many", name,
                             wanted->usage, invocation->operands[wanted->most]);
    return true;
}

bool invocation_parse(struct invocation *invocation, int count, char **arguments,
                      enum cli_request *request, struct error *error)
{
    const struct command *command = invocation->command;
    for (size_t i = 0; i < command_group_count(command); i++) {
        const struct option_group *group = command->groups[i];
        invocation->options[i] = group->defaults ? memory_copy(group->defaults, group->size)
                                                 : memory_allocate(1, group->size);
    }

    SCOPED(parser_destroy) struct parser parser = parser_create(command);
    const char *letters = text_string(&parser.letters);
    /* 0, not 1, makes getopt_long forget an earlier command line. */
    optind = 0;
    __auto_type next_option = command->takes_single_dash ? getopt_long_only : getopt_long;
    for (int code;
         (code = next_option(count, arguments, letters, parser.names.items, NULL)) >= 0;) {
        if (code == CODE_HELP || code == CODE_VERSION) {
            *request = code == CODE_HELP ? REQUEST_HELP : REQUEST_VERSION;
            return true;
        }
        if (!apply_option(&parser, invocation, code, arguments[optind - 1], error))
            return false;
    }
    *request = REQUEST_RUN;
    invocation->operands = arguments + optind;
    invocation->operand_count = count - optind;
    return check_operands(invocation, error);
}

void *invocation_options(const struct invocation *invocation, const struct option_group *group)
{
    size_t index = 0;
    while (invocation->command->groups[index] != group) {
        index++;
        assert(index < COMMAND_MOST_GROUPS);
    }
    return invocation->options[index];
}

void invocation_deinit(struct invocation *invocation)
{
    if (!invocation->options[0])
        return;
    SCOPED_ARRAY struct command_options options = command_options(invocation->command);
    ARRAY_EACH(option, &options)
        option_value_deinit(&option->row->value, invocation->options[option->group_index]);
    for (size_t i = 0; i < COMMAND_MOST_GROUPS; i++)
        free(invocation->options[i]);
}
