#include "tracer/views/fold.h"
#include "tests/unit/filters/script.h"

struct folding {
    struct text text;
    uint64_t folded_ns;
};

static void describe(void *context, const struct folded_run *run)
{
    struct folding *folding = context;
    text_add_format(&folding->text, "[%zux%d]", run->period, (int)run->rounds);
    folding->folded_ns += run->duration_ns;
}

static struct folding fold_script(const char *source)
{
    SCOPED_SCRIPT struct script script = script_parse(source);
    struct folding folding = {0};
    struct fold fold = {.text = &folding.text, .describe = describe, .context = &folding};
    ARRAY_EACH(event, &script.events) {
        if (event->kind == EVENT_ENTER) {
            fold_enter(&fold);
            text_add_format(&folding.text, "%.*s(", event->payload_size, event->payload);
        } else if (event->kind == EVENT_EXIT) {
            text_add_char(&folding.text, ')');
            fold_exit(&fold, event, event->function + 1);
        } else {
            fold_settle(&fold);
        }
    }
    fold_settle(&fold);
    fold_deinit(&fold);
    return folding;
}

static void expect(const char *source, const char *expected)
{
    struct folding folding = fold_script(source);
    assert_string_equal(text_string(&folding.text), expected);
    free(folding.text.bytes);
}

#define SEVEN(calls) calls calls calls calls calls calls calls

TEST(a_long_run_is_folded_and_a_short_one_is_not)
{
    expect("m(" SEVEN("a()") "b())", "m(a()[1x6]b())");
    expect("m(a()a()a()a()a())", "m(a()a()a()a()a())");
}

TEST(a_loop_of_several_calls_is_folded_by_whole_rounds)
{
    expect("x()" SEVEN("a()b(c())") "a()", "x()a()b(c())[2x6]a()");
}

TEST(loops_within_loops_are_folded_at_each_level)
{
    expect(SEVEN("o(" SEVEN("i()") ")"), "o(i()[1x6])[1x6]");
}

TEST(a_call_that_does_something_else_stands_out)
{
    expect(SEVEN("h(p())") "h(p()slow())" SEVEN("h(p())"), "h(p())[1x6]h(p()slow())h(p())[1x6]");
}

TEST(settling_in_the_middle_of_a_call_loses_nothing)
{
    expect(SEVEN("h(p())") "h(p()!)h(p())", "h(p())[1x6]h(p())h(p())");
}

TEST(a_folded_run_has_the_time_of_the_calls_that_it_hides)
{
    struct folding folding = fold_script("a(1000)" SEVEN("a(9)"));
    assert_int_equal(folding.folded_ns, 70);
    free(folding.text.bytes);
}

RUN_TESTS(cmocka_unit_test(a_long_run_is_folded_and_a_short_one_is_not),
          cmocka_unit_test(a_loop_of_several_calls_is_folded_by_whole_rounds),
          cmocka_unit_test(loops_within_loops_are_folded_at_each_level),
          cmocka_unit_test(a_call_that_does_something_else_stands_out),
          cmocka_unit_test(settling_in_the_middle_of_a_call_loses_nothing),
          cmocka_unit_test(a_folded_run_has_the_time_of_the_calls_that_it_hides))
