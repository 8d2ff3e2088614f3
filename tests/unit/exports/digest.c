#include "tracer/exports/digest.h"

#include "tests/unit/filters/script.h"

enum {
    BUDGET = 20000,
    THREADS = 3,
    MOST_DEPTH = 12
};

/* A digest of a script, with as much of a reading as it needs. */
struct rig {
    struct script script;
    struct reading reading;
    struct digest digest;
};

static void rig_run(struct rig *rig)
{
    rig->reading.catalog = rig->reading.labels.catalog = &rig->script.catalog;
    digest_init(&rig->digest, &rig->reading, BUDGET);
    digest_take(&rig->digest, script_batch(&rig->script));
    digest_finish(&rig->digest);
}

static void rig_deinit(struct rig *rig)
{
    digest_deinit(&rig->digest);
    labels_deinit(&rig->reading.labels);
    script_deinit(&rig->script);
}

static void add_random_calls(struct script *script, uint64_t seed, size_t steps)
{
    for (size_t step = 0; step < steps; step++) {
        script_switch(script, 1 + random_below(&seed, THREADS));
        script->place.time_ns += random_below(&seed, 1ULL << random_below(&seed, 16));
        size_t depth = script->stacks.items[script->place.stack].count;
        if (!depth || (depth < MOST_DEPTH && random_below(&seed, 2)))
            script_enter(script, "f");
        else
            script_exit(script);
    }
    for (uint32_t thread = 1; thread <= THREADS; thread++) {
        script_switch(script, thread);
        while (script->stacks.items[thread].count)
            script_exit(script);
    }
}

static void assert_callers_are_kept(const struct digest *digest)
{
    const struct kept_call *open[MOST_DEPTH + 1] = {0};
    ARRAY_EACH(listed, &digest->listing) {
        const struct kept_call *call = open[listed->call->depth] = listed->call;
        if (!call->depth)
            continue;
        const struct kept_call *caller = open[call->depth - 1];
        assert_true(caller && caller->track_id == call->track_id &&
                    caller->start_ns < call->start_ns &&
                    call->start_ns + call->duration_ns < caller->start_ns + caller->duration_ns &&
                    call->calls_inside < caller->calls_inside);
    }
}

TEST(it_keeps_the_first_calls_and_all_the_long_ones_with_their_callers)
{
    for (uint64_t seed = 1; seed <= 8; seed++) {
        SCOPED(rig_deinit) struct rig rig = {.script = script_parse("")};
        add_random_calls(&rig.script, seed, 60000);
        rig_run(&rig);
        const struct digest *digest = &rig.digest;
        size_t calls = 0, long_calls = 0, long_kept = 0, first_kept = 0;
        ARRAY_EACH(event, &rig.script.events) {
            calls += event->kind == EVENT_EXIT;
            long_calls += event->kind == EVENT_EXIT && event->duration_ns >= digest->least_ns;
        }
        ARRAY_EACH(call, &digest->calls) {
            long_kept += call->duration_ns >= digest->least_ns;
            first_kept += call->ordinal <= DIGEST_FIRST_CALLS;
        }
        assert_int_equal(digest->call_count, calls);
        assert_int_equal(long_kept, long_calls);
        assert_int_equal(first_kept, DIGEST_FIRST_CALLS);
        assert_in_range(digest->calls.count - first_kept, BUDGET / 100, BUDGET / 40);
        assert_callers_are_kept(digest);
    }
}

TEST(a_late_signal_keeps_the_short_call_that_it_came_in)
{
    SCOPED_TEXT struct text source = {0};
    for (int i = 0; i < 2 * DIGEST_FIRST_CALLS; i++)
        text_add_format(&source, "f( %d ) ", 100 + i);
    text_add(&source, "plain() interrupted( ! )");
    SCOPED(rig_deinit) struct rig rig = {.script = script_parse(text_string(&source))};
    rig_run(&rig);
    const struct listed_call *last = &ARRAY_LAST(&rig.digest.listing);
    assert_null(last[0].call->label);
    assert_string_equal(last[-1].call->label->name, "interrupted");
    assert_string_equal(last[-2].call->label->name, "f");
}

TEST(long_text_is_cut_between_two_characters)
{
    SCOPED_TEXT struct text command = {0};
    while (command.length < 2 * DIGEST_MOST_VALUE_BYTES)
        text_add(&command, "€");
    SCOPED(rig_deinit) struct rig rig = {.script = script_parse("")};
    struct event *exec = script_add(&rig.script, EVENT_EXEC);
    exec->payload = (const uint8_t *)command.bytes;
    exec->payload_size = command.length;
    rig_run(&rig);
    struct text *values = &rig.digest.values;
    assert_in_range(values->length, DIGEST_MOST_VALUE_BYTES, DIGEST_MOST_VALUE_BYTES + strlen("…"));
    assert_string_equal(text_string(values) + values->length - strlen("€…"), "€…");
}

RUN_TESTS(cmocka_unit_test(it_keeps_the_first_calls_and_all_the_long_ones_with_their_callers),
          cmocka_unit_test(a_late_signal_keeps_the_short_call_that_it_came_in),
          cmocka_unit_test(long_text_is_cut_between_two_characters))
