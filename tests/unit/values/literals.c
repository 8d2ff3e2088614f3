#include "tracer/values/literals.h"

#include "tests/unit/unit.h"

#include <float.h>
#include <math.h>

static void assert_float(const void *number, size_t size, const char *expected)
{
    SCOPED_TEXT struct text text = {0};
    literal_float(&text, (struct bytes){number, size});
    assert_string_equal(text_string(&text), expected);
}

TEST(floats_print_in_their_shortest_form)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {{-1, "-1"},         {0.1, "0.1"},       {1e-5, "1e-05"},
                 {0.0001, "0.0001"}, {-0.0, "-0"},       {1e6, "1000000"},
                 {1e22, "1e+22"},    {5e-324, "5e-324"}, {100.025, "100.025"},
                 {INFINITY, "inf"},  {NAN, "nan"},       {0.1 + 0.2, "0.30000000000000004"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_float(&cases[i].number, 8, cases[i].text);
    assert_float(&(float){0.1F}, 4, "0.1");
    assert_float(&(float){FLT_MAX}, 4, "3.4028235e+38");
    assert_float(&(long double){0.1L}, 10, "0.1");
    assert_float(&(uint16_t){0xc100}, 2, "-2.5");
    assert_float(&(__float128){0.375}, 16, "0.375");
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text >= '1' && *text <= '9')
            count += zeros + 1, zeros = 0;
        zeros += *text == '0' && count;
    }
    return count;
}

static void assert_shortest(double number, bool is_single)
{
    SCOPED_TEXT struct text text = {0};
    float single = (float)number;
    double exact = is_single ? single : number;
    literal_float(&text, is_single ? (struct bytes){(const void *)&single, 4}
                                   : (struct bytes){(const void *)&number, 8});
    const char *shown = text_string(&text);
    assert_true(exact == (is_single ? strtof(shown, NULL) : strtod(shown, NULL)));
    int digits = significant_digits(shown);
    SCOPED_FREE char *shorter = string_format("%.*g", digits - 1, exact);
    if (digits > 1 && exact == (is_single ? strtof(shorter, NULL) : strtod(shorter, NULL)))
        fail_msg("%s could be %s", shown, shorter);
}

TEST(any_float_reads_back_and_none_shorter_does)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < 50000; i++) {
        double digits = (double)(random_next(&seed) >> random_below(&seed, 64));
        double number = digits / pow(10, (double)random_below(&seed, 24));
        assert_shortest(number, false);
        assert_shortest(-number, true);
    }
}

static void assert_quoted(const void *characters, size_t size, size_t width, const char *expected)
{
    SCOPED_TEXT struct text text = {0};
    literal_string(&text, (struct bytes){characters, size}, width);
    assert_string_equal(text_string(&text), expected);
}

TEST(strings_cannot_steer_a_terminal)
{
    static const char hostile[] = "\033[0m\0\"'\\\177\302\233\342\200\256é\303";
    assert_quoted(hostile, sizeof hostile - 1, 1,
                  "\"\\033[0m\\000\\\"'\\\\\\177\\302\\233\\342\\200\\256é\\303\"");
    assert_quoted((const uint16_t[]){0xd83d, 0xde00, '\n', 0xd83d}, 8, 2, "u\"😀\\n\\xd83d\"");
}

RUN_TESTS(cmocka_unit_test(floats_print_in_their_shortest_form),
          cmocka_unit_test(any_float_reads_back_and_none_shorter_does),
          cmocka_unit_test(strings_cannot_steer_a_terminal))
