#include "tests/unit/unit.h"
#include "tracer/debugger/arguments.h"
#include "tracer/debugger/commands.h"

static void assert_finds(const char *line, const char *name, const char *arguments)
{
    const struct debug_command *command;
    const char *rest;
    struct error error;
    if (!command_find(line, &command, &rest, &error))
        fail_msg("%s", error.message);
    assert_string_equal(command->name, name);
    assert_string_equal(rest, arguments);
}

static void assert_refuses(const char *line, const char *message)
{
    const struct debug_command *command;
    const char *rest;
    struct error error;
    assert_false(command_find(line, &command, &rest, &error));
    assert_contains(error.message, message);
}

TEST(short_forms_are_those_of_gdb)
{
    static const char *const cases[][3] = {
        {"b main", "break", "main"},
        {"c", "continue", ""},
        {"disas", "disassemble", ""},
        {"dis 1", "disable", "1"},
        {"i r rip", "info registers", "rip"},
        {"i b", "info breakpoints", ""},
        {"p/x n", "print", "/x n"},
        {"x/4i $pc", "x", "/4i $pc"},
        {"t a all bt", "thread apply", "all bt"},
        {"thread 2", "thread", "2"},
        {"set var x=1", "set variable", "x=1"},
        {"set v = 1", "set", "v = 1"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        assert_finds(cases[index][0], cases[index][1], cases[index][2]);
}

TEST(every_command_is_found_by_its_own_name)
{
    for (const struct command_group *const *group = COMMAND_GROUPS; *group; group++) {
        ARRAY_EACH(command, *group)
            assert_finds(command->name, command->name, "");
    }
}

TEST(a_mistake_is_pointed_at)
{
    assert_refuses("un", "Ambiguous command \"un\": until, undisplay, untrace.");
    assert_refuses("info lcoals", "did you mean 'locals'?\ninfo lcoals\n     ^");
    assert_refuses("catch", "one of: throw, rethrow, catch.");
}

TEST(a_condition_is_split_from_its_location)
{
    const char *condition;
    assert_true(word_is(word_before_condition("notify if(iffy)", &condition), "notify"));
    assert_string_equal(condition, "(iffy)");
    assert_true(word_is(word_before_condition("ifdef", &condition), "ifdef"));
    assert_null(condition);
}

TEST(any_argument_survives_being_quoted)
{
    static const char characters[] = "a2 \t\n'\"\\$`*?[~#|&;<>({=\xc3";
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char word[8] = "";
        for (size_t index = random_below(&seed, sizeof word); index-- > 0;)
            word[index] = characters[random_below(&seed, sizeof characters - 1)];
        SCOPED_TEXT struct text text = {0};
        text_add_shell_word(&text, word);
        SCOPED(arguments_deinit) struct arguments arguments = {0};
        struct error error;
        assert_true(arguments_parse(&arguments, "program", text_string(&text), &error));
        assert_int_equal(arguments.words.count, 3);
        assert_string_equal(arguments.words.items[1], word);
    }
}

RUN_TESTS(cmocka_unit_test(short_forms_are_those_of_gdb),
          cmocka_unit_test(every_command_is_found_by_its_own_name),
          cmocka_unit_test(a_mistake_is_pointed_at),
          cmocka_unit_test(a_condition_is_split_from_its_location),
          cmocka_unit_test(any_argument_survives_being_quoted))
