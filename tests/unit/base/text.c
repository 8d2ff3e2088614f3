/* Text, and the messages that are made of it. */
#include "base/text.h"

#include "base/error.h"
#include "base/suggestion.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

static void assert_written_as_by_printf(uint64_t number)
{
    SCOPED_TEXT struct text text = {0};
    text_add_unsigned(&text, number);
    text_add_char(&text, ' ');
    text_add_signed(&text, (int64_t)number);
    text_add_char(&text, ' ');
    text_add_hex(&text, number);
    SCOPED_FREE char *expected =
        string_format("%" PRIu64 " %" PRId64 " 0x%" PRIx64, number, (int64_t)number, number);
    assert_string_equal(text_string(&text), expected);
}

TEST(numbers_are_written_as_printf_writes_them)
{
    for (uint64_t digits = 0, power = 1; digits < 20; digits++, power *= 10) {
        assert_written_as_by_printf(power - 1);
        assert_written_as_by_printf(power);
        assert_written_as_by_printf(-power);
    }
    uint64_t seed = 4;
    for (int shift = 0; shift < 64; shift++) {
        assert_written_as_by_printf(1UL << shift);
        assert_written_as_by_printf(random_next(&seed) >> shift);
    }
}

TEST(a_format_of_any_length_is_added_whole)
{
    for (int width = 1; width < 300; width++) {
        SCOPED_TEXT struct text text = {0};
        text_add(&text, "<");
        text_add_format(&text, "%*s", width, ">");
        assert_int_equal(strlen(text_string(&text)), width + 1);
        assert_int_equal(text.bytes[width], '>');
    }
}

TEST(printable_text_cannot_steer_a_terminal)
{
    static const char *const pairs[][2] = {
        {"naïve 日本", "naïve 日本"},       {"\033[2J\n\177", "\\033[2J\\012\\177"},
        {"\302\233", "\\302\\233"},         {"\342\200\250", "\\342\\200\\250"},
        {"cut \346\227", "cut \\346\\227"}, {"\300\257\355\240\200", "\\300\\257\\355\\240\\200"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        SCOPED_TEXT struct text text = {0};
        text_add_printable(&text, pairs[i][0], strlen(pairs[i][0]));
        assert_string_equal(text_string(&text), pairs[i][1]);
    }
}

TEST(an_error_can_be_wrapped_in_its_context)
{
    struct error error;
    errno = ENOENT;
    assert_false(error_from_errno(&error, "cannot open %s", "x"));
    assert_false(error_of_kind(&error, ERROR_USAGE, "--proto: %s", error.message));
    assert_string_equal(error.message, "--proto: cannot open x: No such file or directory");
    assert_int_equal(error.kind, ERROR_USAGE);
}

static void assert_suggested(const char *typed, const char *expected)
{
    static const char *const names[] = {
        "parse_expression", "parse_sum", "parse_term", "parser", "parse", "parse", "main", "ls",
    };
    struct suggestions suggestions = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        suggestions_consider(&suggestions, names[i]);
    SCOPED_TEXT struct text text = {0};
    suggestions_describe(&suggestions, "", &text);
    assert_string_equal(text_string(&text), expected);
}

TEST(the_nearest_names_are_suggested_first_and_once)
{
    assert_suggested("mian", "; did you mean 'main'?");
    assert_suggested("MAIN", "; did you mean 'main'?");
    assert_suggested("prase", "; did you mean 'parse' or 'parser'?");
    assert_suggested("pars", "; did you mean 'parse', 'parser' or 'parse_sum'?");
    assert_suggested("expression", "; did you mean 'parse_expression'?");
}

TEST(nothing_is_suggested_for_a_name_that_is_far_from_all)
{
    assert_suggested("connect", "");
    assert_suggested("l", "");
    assert_suggested("", "");
    SCOPED_FREE char *long_name = string_format("%0999d", 0);
    assert_suggested(long_name, "");
}

RUN_TESTS(cmocka_unit_test(numbers_are_written_as_printf_writes_them),
          cmocka_unit_test(a_format_of_any_length_is_added_whole),
          cmocka_unit_test(printable_text_cannot_steer_a_terminal),
          cmocka_unit_test(an_error_can_be_wrapped_in_its_context),
          cmocka_unit_test(the_nearest_names_are_suggested_first_and_once),
          cmocka_unit_test(nothing_is_suggested_for_a_name_that_is_far_from_all))
