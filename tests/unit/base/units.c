#include "base/units.h"

#include "tests/unit/unit.h"

typedef bool parser(const char *typed, uint64_t *result, struct error *error);

static uint64_t parsed(parser *parse, const char *typed)
{
    uint64_t result = 0;
    struct error error;
    if (!parse(typed, &result, &error))
        fail_msg("%s", error.message);
    return result;
}

static void assert_refused(parser *parse, const char *typed, const char *reason)
{
    uint64_t result = 0;
    struct error error = {0};
    assert_false(parse(typed, &result, &error));
    assert_contains(error.message, reason);
}

TEST(numbers_are_read_exactly)
{
    assert_int_equal(parsed(number_parse, " 010\r\n"), 10);
    assert_int_equal(parsed(number_parse, "0x3e8"), 1000);
    assert_int_equal(parsed(number_parse, "1e6"), 1000000);
    assert_int_equal(parsed(number_parse, "18446744073709551615"), UINT64_MAX);
    assert_refused(number_parse, "18446744073709551616", "too large");
    assert_refused(number_parse, "1e99999", "too large");
    static const char *const bad[] = {"", " ", "-1", "+", "1.5", "12a", "1 2", "nan", "inf", "."};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(number_parse, bad[i], "not a whole number");
}

TEST(a_time_needs_a_unit_unless_it_is_zero)
{
    assert_int_equal(parsed(time_parse, "500ms"), 500000000);
    assert_int_equal(parsed(time_parse, "0.3 s"), 300000000);
    assert_int_equal(parsed(time_parse, ".5µs"), 500);
    assert_int_equal(parsed(time_parse, "2m"), 120000000000);
    assert_int_equal(parsed(time_parse, "0"), 0);
    assert_refused(time_parse, "5", "such as 500ms");
    assert_refused(time_parse, "ms", "such as 500ms");
    assert_refused(time_parse, "0 days", "such as 500ms");
    assert_refused(time_parse, "9999999h", "too large");
}

TEST(sizes_are_in_powers_of_1024)
{
    assert_int_equal(parsed(size_parse, "4096"), 4096);
    assert_int_equal(parsed(size_parse, "64M"), 64 << 20);
    assert_int_equal(parsed(size_parse, "1.5gib"), 3 << 29);
    assert_refused(size_parse, "64X", "such as 64M");
}

TEST(what_is_unparsed_reads_back_the_same)
{
    uint64_t seed = 5;
    for (int i = 0; i < 1000; i++) {
        uint64_t amount = random_below(&seed, 1000) * (i % 2 ? 1UL << i % 50 : 60000000000);
        SCOPED_TEXT struct text time = {0};
        time_unparse(amount, &time);
        assert_int_equal(parsed(time_parse, text_string(&time)), amount);
        SCOPED_TEXT struct text size = {0};
        size_unparse(amount, &size);
        assert_int_equal(parsed(size_parse, text_string(&size)), amount);
    }
}

RUN_TESTS(cmocka_unit_test(numbers_are_read_exactly),
          cmocka_unit_test(a_time_needs_a_unit_unless_it_is_zero),
          cmocka_unit_test(sizes_are_in_powers_of_1024),
          cmocka_unit_test(what_is_unparsed_reads_back_the_same))
