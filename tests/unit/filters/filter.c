#include "tracer/filters/filter.h"
#include "tests/unit/filters/script.h"

#define NAMES(...)                                                                                 \
    {                                                                                              \
        .items = (const char *[]){__VA_ARGS__}, .count = COUNT_OF(((const char *[]){__VA_ARGS__})) \
    }
#define FILTERS(...) (&(struct filter_options){__VA_ARGS__})

/* Writes a stream out again, and checks on the way that it obeys the rules of event.h. */
struct transcript {
    struct sink sink;
    struct text text;
    const struct catalog *catalog;
    ARRAY(uint32_t) depths;
    ARRAY(bool) is_running;
    int32_t tid;
};

static void transcript_add_call(struct transcript *transcript, const struct event *event)
{
    uint32_t *depth = TABLE_AT(&transcript->depths, event->stack);
    if (event->kind == EVENT_EXIT) {
        assert_int_equal(event->depth, --*depth);
        text_add_char(&transcript->text, ')');
        return;
    }
    assert_int_equal(event->depth, (*depth)++);
    const char *name = catalog_function(transcript->catalog, event->function)->name;
    assert_int_equal(event->payload_size, strlen(name));
    assert_memory_equal(event->payload, name, event->payload_size);
    text_add_format(&transcript->text, "%s%s(", event->flags & EVENT_INHERITED ? "^" : "", name);
}

static void transcript_take(struct sink *sink, struct batch batch)
{
    struct transcript *transcript = (struct transcript *)sink;
    for (const struct event *event = batch.items; batch.count--; event++) {
        bool *is_running = TABLE_AT(&transcript->is_running, event->thread);
        assert_true(*is_running || event->kind == EVENT_THREAD);
        *is_running = event->kind != EVENT_END;
        if (event->kind == EVENT_THREAD || event->kind == EVENT_END)
            continue;
        if (event->tid != transcript->tid)
            text_add_format(&transcript->text, "@%d", transcript->tid = event->tid);
        if (event->kind == EVENT_SIGNAL)
            text_add_char(&transcript->text, '!');
        else
            transcript_add_call(transcript, event);
    }
}

static char *filter_script(const struct script *script, const struct filter_options *options,
                           size_t batch_size)
{
    struct error error;
    struct filter *filter = filter_create(options, &script->catalog, &error);
    assert_non_null(filter);
    struct transcript transcript = {
        .sink.take = transcript_take, .catalog = &script->catalog, .tid = 1};
    struct sink *sink = filter_sink(filter, &transcript.sink);
    for (size_t at = 0; at < script->events.count; at += batch_size)
        sink->take(sink, (struct batch){script->events.items + at,
                                        LESSER(batch_size, script->events.count - at)});
    filter_sink_finish(filter);
    filter_destroy(filter);
    ARRAY_EACH(depth, &transcript.depths)
        assert_int_equal(*depth, 0);
    ARRAY_FREE(&transcript.depths);
    ARRAY_FREE(&transcript.is_running);
    return text_string(&transcript.text);
}

static void expect(const char *source, const struct filter_options *options, const char *expected)
{
    SCOPED_SCRIPT struct script script = script_parse(source);
    for (size_t batch_size = 1; batch_size <= 4096; batch_size *= 8) {
        SCOPED_FREE char *shown = filter_script(&script, options, batch_size);
        assert_string_equal(shown, expected);
    }
}

static const char PROGRAM[] = "main( parse( lex() check( 100 fail() ) ) run( lex() ) )";

TEST(each_filter_shows_what_it_promises)
{
    expect(PROGRAM, FILTERS(.only = NAMES("check", "run")), "check(fail())run(lex())");
    expect(PROGRAM, FILTERS(.without = NAMES("parse")), "main(run(lex()))");
    expect(PROGRAM, FILTERS(.hidden = NAMES("parse", "r*")), "main(lex()check(fail())lex())");
    expect(PROGRAM, FILTERS(.targets = NAMES("check")), "main(parse(check()))");
    expect(PROGRAM, FILTERS(.depth = 2), "main(parse()run())");
    expect(PROGRAM, FILTERS(.least_ns = 100), "main(parse(check()))");
    expect(PROGRAM, FILTERS(.tail = 3), "^main(^parse(^check(fail()))run(lex()))");
}

TEST(a_path_is_shown_even_if_its_end_is_too_deep_or_hidden)
{
    expect(PROGRAM, FILTERS(.targets = NAMES("fail"), .depth = 2), "main(parse())");
    expect(PROGRAM, FILTERS(.targets = NAMES("fail"), .hidden = NAMES("fail")),
           "main(parse(check()))");
    expect(PROGRAM, FILTERS(.targets = NAMES("fail"), .without = NAMES("check")), "");
}

TEST(a_signal_is_shown_where_a_call_would_be)
{
    expect("a( ! b( ! ) )", FILTERS(.only = NAMES("b")), "b(!)");
    expect("a( ! b( ! ) )", FILTERS(.without = NAMES("b")), "a(!)");
    expect("a( ! b( ! ) )", FILTERS(.targets = NAMES("b")), "a(b())");
}

TEST(the_standard_library_keeps_its_door_and_the_callbacks)
{
    expect("main( std::sort( std::swap() less( std::abs( std::min() ) ) ) )",
           FILTERS(.hides_standard_library = true), "main(std::sort(less(std::abs())))");
}

TEST(a_coroutine_that_changes_threads_keeps_its_exits)
{
    struct option_numbers first = {.items = (uint64_t[]){1}, .count = 1};
    expect("~0 task( a() @2 ~0 b() ) $", FILTERS(.tids = first), "task(a()@2)");
    expect("~0 task( @1 $ @2 ~0 b() )", FILTERS(.targets = NAMES("b")), "@2task(b())");
    expect("~0 task( @1 $ @2 ~0 b() )", FILTERS(.tail = 1), "@2^task(b())");
}

TEST(the_tail_goes_by_the_clock_and_leaves_out_idle_threads)
{
    SCOPED_SCRIPT struct script script = script_parse("main( late() ) @2 early() @3 idle()");
    ARRAY_EACH(event, &script.events)
        event->time_ns += event->tid == 1 ? 1000 : 0;
    SCOPED_FREE char *shown = filter_script(&script, FILTERS(.tail = 1), 100);
    assert_string_equal(shown, "^main(late())");
}

/* Between the two parts, thread 2 makes enough calls for a trim. They are earlier than thread 1's.
 */
static void expect_tail_across_trim(const char *before, const char *after, size_t calls,
                                    const char *expected)
{
    SCOPED_TEXT struct text source = {0};
    text_add(&source, before);
    for (int i = 0; i < 3000; i++)
        text_add(&source, " early() ");
    text_add(&source, after);
    SCOPED_SCRIPT struct script script = script_parse(text_string(&source));
    ARRAY_EACH(event, &script.events)
        event->time_ns += event->tid == 1 ? 1000000 : 0;
    SCOPED_FREE char *shown = filter_script(&script, FILTERS(.tail = calls), 100);
    assert_string_equal(shown, expected);
}

TEST(the_tail_keeps_apart_those_who_use_one_index_in_turn)
{
    expect_tail_across_trim("~0 late() @2 ~0 task(", ")", 1, "late()");
    expect_tail_across_trim("~0 late() @2 ~0 task(", "@1 ~0 last() )", 2, "late()^task(last())");
    expect_tail_across_trim("late() $ @1 @2", "@1 last()", 2, "late()last()");
}

TEST(the_tail_is_exact_when_calls_begin_in_the_same_nanosecond)
{
    SCOPED_SCRIPT struct script script = script_parse("a( b() c( d() ) )");
    ARRAY_EACH(event, &script.events)
        event->time_ns = 5;
    SCOPED_FREE char *shown = filter_script(&script, FILTERS(.tail = 2), 100);
    assert_string_equal(shown, "^a(c(d()))");
}

TEST(a_tail_keeps_only_the_newest_of_endless_signals)
{
    SCOPED_TEXT struct text source = {0};
    text_add(&source, "wait(");
    for (int i = 0; i < 20000; i++)
        text_add_char(&source, '!');
    text_add_char(&source, ')');
    SCOPED_SCRIPT struct script script = script_parse(text_string(&source));
    SCOPED_FREE char *shown = filter_script(&script, FILTERS(.tail = 1), 100);
    size_t signals = strspn(shown + strlen("wait("), "!");
    assert_in_range(signals, 4096, 4097);
    assert_string_equal(shown + strlen("wait(") + signals, ")");
}

TEST(a_pattern_that_matches_nothing_is_reported_with_the_nearest_name)
{
    SCOPED_SCRIPT struct script script = script_parse(PROGRAM);
    struct error error;
    const struct filter_options *options = FILTERS(.only = NAMES("lex"), .hidden = NAMES("prase"));
    struct filter *filter = filter_create(options, &script.catalog, &error);
    const struct strings *warnings = filter_warnings(filter);
    assert_int_equal(warnings->count, 1);
    assert_contains(warnings->items[0], "-H 'prase'");
    assert_contains(warnings->items[0], "'parse'");
    filter_destroy(filter);
}

/* The definition of the filters, on a whole tree and with no care for memory. */
struct model {
    const struct script *script;
    const struct filter_options *options;
    size_t at;
    /* Shown calls to pass over before the tail begins; it counts on below zero. */
    int64_t skipped;
    struct text text;
};

static bool names_hold(const struct strings *names, const char *name)
{
    return names->count && strcmp(names->items[0], name) == 0;
}

/* Takes one call. Returns whether it is sought or leads to a call that is. */
static bool model_call(struct model *model, bool is_inside, bool is_banned, uint32_t depth)
{
    const struct filter_options *options = model->options;
    const struct event *events = model->script->events.items;
    const char *name =
        catalog_function(&model->script->catalog, events[model->at++].function)->name;
    is_inside |= !options->only.count || names_hold(&options->only, name);
    is_banned |= names_hold(&options->without, name);
    bool is_placed = is_inside && !is_banned && !names_hold(&options->hidden, name) &&
                     (!options->depth || depth < options->depth);
    struct model before = *model;
    if (is_placed)
        text_add_format(&model->text, "%s%s(", model->skipped-- > 0 ? "^" : "", name);
    bool leads = false;
    while (events[model->at].kind == EVENT_ENTER)
        leads |= model_call(model, is_inside, is_banned, depth + is_placed);
    leads |= events[model->at++].duration_ns >= options->least_ns && is_inside && !is_banned &&
             (!options->targets.count || names_hold(&options->targets, name));
    if (is_placed)
        text_add_char(&model->text, ')');
    if (!leads || model->skipped >= 0)
        model->text.length = before.text.length;
    if (!leads)
        model->skipped = before.skipped;
    return leads;
}

static struct model model_run(const struct script *script, const struct filter_options *options,
                              int64_t skipped)
{
    struct model model = {script, options, .at = 1, .skipped = skipped};
    while (model.at < script->events.count)
        model_call(&model, false, false, 0);
    return model;
}

static const char *SOME_NAMES[] = {"a", "b", "c", "d", "e"};

static struct script random_script(uint64_t *seed, size_t steps)
{
    SCOPED_TEXT struct text source = {0};
    for (size_t step = 0, depth = 0; step < steps || depth; step++) {
        bool enters = step < steps && (!depth || random_below(seed, 10 + depth) < 6);
        depth += enters ? 1 : -1;
        if (enters)
            text_add_format(&source, "%s(", SOME_NAMES[random_below(seed, COUNT_OF(SOME_NAMES))]);
        else
            text_add_format(&source, " %d)", (int)random_below(seed, 20));
    }
    return script_parse(text_string(&source));
}

static struct strings random_names(uint64_t *seed)
{
    return (struct strings){.items = &SOME_NAMES[random_below(seed, COUNT_OF(SOME_NAMES))],
                            .count = random_below(seed, 3) == 0};
}

TEST(any_mix_of_filters_agrees_with_their_definition)
{
    uint64_t seed = 7;
    for (int round = 0; round < 2000; round++) {
        SCOPED_SCRIPT struct script script = random_script(&seed, round % 20 ? 80 : 12000);
        struct filter_options options = {
            .only = random_names(&seed),
            .without = random_names(&seed),
            .hidden = random_names(&seed),
            .targets = random_names(&seed),
            .depth = random_below(&seed, 2) * random_below(&seed, 6),
            .least_ns = random_below(&seed, 2) * random_below(&seed, 60),
            .tail = random_below(&seed, 2) * random_below(&seed, 30),
        };
        struct model whole = model_run(&script, &options, 0);
        int64_t calls = -whole.skipped;
        struct model tail =
            model_run(&script, &options, options.tail ? GREATER(calls - options.tail, 0) : 0);
        SCOPED_FREE char *shown = filter_script(&script, &options, 1 + random_below(&seed, 50));
        assert_string_equal(shown, text_string(&tail.text));
        free(whole.text.bytes);
        free(tail.text.bytes);
    }
}

RUN_TESTS(cmocka_unit_test(each_filter_shows_what_it_promises),
          cmocka_unit_test(a_path_is_shown_even_if_its_end_is_too_deep_or_hidden),
          cmocka_unit_test(a_signal_is_shown_where_a_call_would_be),
          cmocka_unit_test(the_standard_library_keeps_its_door_and_the_callbacks),
          cmocka_unit_test(a_coroutine_that_changes_threads_keeps_its_exits),
          cmocka_unit_test(the_tail_goes_by_the_clock_and_leaves_out_idle_threads),
          cmocka_unit_test(the_tail_keeps_apart_those_who_use_one_index_in_turn),
          cmocka_unit_test(the_tail_is_exact_when_calls_begin_in_the_same_nanosecond),
          cmocka_unit_test(a_tail_keeps_only_the_newest_of_endless_signals),
          cmocka_unit_test(a_pattern_that_matches_nothing_is_reported_with_the_nearest_name),
          cmocka_unit_test(any_mix_of_filters_agrees_with_their_definition))
