/*
 * How calls nest and end, from raw events alone.
 *
 * A script has one word an event: a role's sign, a function's letter, and a stack pointer in hex.
 * The outcome has `f{` for an enter and `}` for a return, or `}u`, `}x` and `}l` for a call that
 * was unwound, unfinished or lost. A coroutine's events have their stack's number in front.
 */
#include "base/text.h"
#include "tests/unit/unit.h"
#include "tracer/events/raw_event.h"
#include "tracer/stacks/recorder.h"

/* In the order of `enum role`. */
static const char ROLE_SIGNS[] = "+%-<?.!_~";

enum {
    LETTERS = 26
};

struct bench {
    struct sink sink;
    struct catalog catalog;
    struct recorder *recorder;
    struct recorded_thread *thread;
    uint64_t ticks;
    struct text outcome;
    ARRAY(struct event) events;
};

static void bench_take(struct sink *sink, struct batch batch)
{
    struct bench *bench = (struct bench *)sink;
    ARRAY_APPEND(&bench->events, batch.items, batch.count);
    ARRAY_EACH(event, &batch) {
        if (event->kind > EVENT_INLINE)
            continue;
        const char *name = catalog_function(&bench->catalog, event->function)->name;
        text_add(&bench->outcome, bench->outcome.length ? " " : "");
        if (event->flags & EVENT_ON_COROUTINE)
            text_add_format(&bench->outcome, "%u:", event->stack);
        if (event->kind == EVENT_EXIT)
            text_add(&bench->outcome, (const char *[]){"}", "}u", "}x", "}l"}[event->how]);
        else
            text_add_format(&bench->outcome, "%s%s%s", event->flags & EVENT_INHERITED ? "^" : "",
                            name, event->kind == EVENT_ENTER ? "{" : "");
    }
}

static void bench_init(struct bench *bench)
{
    *bench = (struct bench){.sink.take = bench_take};
    catalog_add_module(&bench->catalog, "program", NULL, NULL);
    /* A capital is the `.part` piece of its small letter, and `*` is no function. */
    for (int index = 0; index < 2 * LETTERS; index++)
        catalog_add_function(&bench->catalog,
                             &(struct traced_function){.name = (char[]){'a' + index % LETTERS, 0}});
    struct event_clock clock = {.source = CLOCK_SOURCE_SYSTEM, .scale = CLOCK_SCALE_ONE};
    bench->recorder = recorder_create(&(struct recorder_options){
        .catalog = &bench->catalog, .clock = &clock, .sink = &bench->sink});
    bench->thread =
        recorder_begin_thread(bench->recorder, &(struct thread_birth){.pid = 1, .tid = 1}, 0);
}

static void bench_deinit(struct bench *bench)
{
    recorder_destroy(bench->recorder);
    catalog_deinit(&bench->catalog);
    free(bench->outcome.bytes);
    ARRAY_FREE(&bench->events);
}

static uint32_t event_for(struct bench *bench, struct event_role role)
{
    ARRAY_EACH(known, &bench->catalog.roles)
        if (known->role == role.role && known->function == role.function &&
            known->on_goroutine == role.on_goroutine)
            return known - bench->catalog.roles.items;
    return catalog_add_event(&bench->catalog, role);
}

/* Words of payload follow the stack pointer after commas; two or more make it a goroutine's event.
 */
static char *append_record(struct bench *bench, const char *word, struct buffer *records)
{
    char *end;
    uint64_t stack_pointer = strtoull(word + 2, &end, 16), payload[3];
    size_t words = 0;
    while (*end == ',')
        payload[words++] = strtoull(end + 1, &end, 16);
    struct event_role role = {
        .role = strchr(ROLE_SIGNS, word[0]) - ROLE_SIGNS,
        .function = word[1] == '*'   ? NO_FUNCTION
                    : word[1] >= 'a' ? (uint32_t)word[1] - 'a'
                                     : (uint32_t)word[1] - 'A' + LETTERS,
        .on_goroutine = words >= 2,
    };
    raw_event_append(records, &(struct raw_event){bench->ticks += 10,
                                                  stack_pointer,
                                                  event_for(bench, role),
                                                  {(const uint8_t *)payload, words * 8}});
    return end;
}

/* `S` is a signal. */
static void play(struct bench *bench, struct recorded_thread *thread, const char *script,
                 bool by_trap)
{
    SCOPED_ARRAY struct buffer records = {0};
    for (const char *word = script;; word += strspn(word, " ")) {
        if (*word && *word != 'S') {
            word = append_record(bench, word, &records);
            continue;
        }
        recorded_thread_add(thread, buffer_bytes(&records), by_trap);
        records.count = 0;
        if (!*word++)
            return;
        recorded_thread_signal(thread, 10, bench->ticks);
    }
}

/* Records from traps take the general path, and the others the hot loop where they can. */
static void assert_nests(const char *script, const char *expected)
{
    for (int by_trap = 0; by_trap < 2; by_trap++) {
        struct bench bench;
        bench_init(&bench);
        play(&bench, bench.thread, script, by_trap);
        recorded_thread_end(bench.thread, NULL, bench.ticks);
        assert_string_equal(text_string(&bench.outcome), expected);
        bench_deinit(&bench);
    }
}

TEST(calls_nest_by_stack_pointer_however_large_their_frames)
{
    assert_nests("+m7000900 +a7000800 -a7000800 +b7000800 +c100000 -c100000 -b7000800",
                 "m{ a{ } b{ c{ } } }x");
    assert_nests("+a800 -a800 +a900 -a900 +a900 -a900 +a100 .i100 -a100", "a{ } a{ } a{ } a{ i }");
}

TEST(a_tail_call_is_a_child_and_ends_with_the_function_that_jumped)
{
    assert_nests("+m900 +a800 +b800 +c800 -c800 +a800 -a800 -m900", "m{ a{ b{ c{ } } } a{ } }");
    assert_nests("+a800 +b800 -b800 +a800 +b800 -b800", "a{ b{ } } a{ b{ } }");
}

TEST(a_return_site_ends_only_the_calls_that_return_there)
{
    assert_nests("+m900 <*808 +a800 +b700 -b700 <*708 <*808 <*808 -m900", "m{ a{ b{ } } }");
}

TEST(a_call_whose_return_cannot_be_watched_is_no_parent_of_the_next)
{
    assert_nests("+m900 +a800 ?*800 +b800 -b800 -m900", "m{ a{ }l b{ } }");
}

TEST(a_move_into_a_functions_own_piece_is_no_new_call)
{
    assert_nests("+m900 +f800 %F800 +g700 -g700 -F800 -m900", "m{ f{ g{ } } }");
    assert_nests("+m900 +f800 %F700 -F700 +g700 -g700 -f800 -m900", "m{ f{ g{ } } }");
    assert_nests("+m900 %F800 %F700 -F700 -F800 -m900", "m{ f{ f{ } } }");
}

TEST(unwinding_ends_the_frames_that_it_skips)
{
    assert_nests("+m900 +a800 +b700 +c600 !*500 _*708 +d700 -d700 !*700 _*808 +e800 -e800 -m900",
                 "m{ a{ b{ c{ }u }u d{ } }u e{ } }");
    assert_nests("+m900 +a800 +b700 +c800 -c800 -m900", "m{ a{ b{ }u }u c{ } }");
    assert_nests("+a800 !*700 +a800 -a800", "a{ }u a{ }");
    assert_nests("+m900 +a800 !*700 _*600,808 +b400 -b400 -m900", "m{ a{ }u b{ } }");
}

TEST(a_function_that_catches_may_then_make_a_tail_call)
{
    assert_nests("+m900 +a800 !*700 _*708 +b800 -b800 -m900", "m{ a{ b{ } } }");
}

TEST(setjmp_returns_once_and_then_is_a_landing)
{
    assert_nests("+m900 +s800 _s808 +a800 !*700 _s808 -m900", "m{ s{ } a{ }u }");
}

TEST(the_unwinders_own_ret_returns_from_nothing)
{
    assert_nests("+m900 +a800 +u700 !*700 -u800 -m900", "m{ a{ u{ }u }u }");
}

TEST(a_thread_that_ends_while_unwinding_was_unwound_unless_a_signal_killed_it)
{
    assert_nests("+a900 +b800 !*700", "a{ b{ }u }u");
    assert_nests("+a900 +b800 !*700 S", "a{ b{ }x }x");
}

TEST(a_handler_nests_under_what_it_interrupted_on_any_stack)
{
    const char *expected = "m{ a{ h{ n{ } } b{ } } }";
    assert_nests("+m9000 +a8000 S +h7000 +n6f00 -n6f00 -h7000 +b7f00 -b7f00 -a8000 -m9000",
                 expected);
    assert_nests("+m9000 +a8000 S +hf0000000 +neffffff0 -neffffff0 -hf0000000 +b7f00 -b7f00 "
                 "-a8000 -m9000",
                 expected);
    assert_nests("+m19000 +a8000 S +h18000 +n17f00 -n17f00 -h18000 +b7f00 -b7f00 -a8000 -m19000",
                 expected);
}

TEST(an_untraced_handler_on_an_alternate_stack_may_call_twice)
{
    assert_nests("+m19000 +a8000 S +b18000 -b18000 <*18008 +c18000 -c18000 -a8000 -m19000",
                 "m{ a{ b{ } c{ } } }");
}

TEST(a_longjmp_out_of_a_handler_unwinds_both_stacks)
{
    const char *expected = "m{ a{ h{ }u }u b{ } }";
    assert_nests("+m19000 +a8000 S +h18000 !*17f00 _*8008 +b8000 -b8000 -m19000", expected);
    assert_nests("+mf0009000 +af0008000 S +h8000 !*7f00 +bf0008000 -bf0008000 -mf0009000",
                 expected);
}

TEST(a_coroutine_nests_on_its_own_stack_with_or_without_marks)
{
    const char *expected = "m{ r{ 1:p{ 1:y{ } r{ 1:} 1:} } }";
    assert_nests("+mf0009000 +rf0008000 ~*f0007f00,9000 +p9000 +y8f00 ~*8e00,f0007f08 -rf0008000 "
                 "+rf0008000 ~*f0007f00,8e08 -y8f00 -p9000 -rf0008000 -mf0009000",
                 expected);
    assert_nests("+mf0009000 +rf0008000 +p9000 +y8f00 -rf0008000 +rf0008000 -y8f00 -p9000 "
                 "-rf0008000 -mf0009000",
                 expected);
}

TEST(above_the_outermost_frame_lies_another_stack_unless_it_was_unwound)
{
    assert_nests("+m9000 +r8f00 -t1c000 +p1c008 -r8f00 -m9000", "m{ r{ 1:p{ } } 1:}x");
    assert_nests("+m9000 +r8f00 !*8e00 +p1c008 -p1c008", "m{ r{ }u }u p{ }");
    assert_nests("+m9000 +r8f00 _*8e00,1c010 +p1c008 -p1c008", "m{ r{ }u }u p{ }");
}

TEST(coroutines_may_be_neighbours_in_their_callers_frame)
{
    assert_nests("+m19000 ~*8000,18000 +a18000 ~*17f00,16000 +b16000 ~*15f00,17f08 +c17f00 -c17f00 "
                 "-a18000 -b16000 +d8000 -d8000 -m19000",
                 "m{ 1:a{ 2:b{ 1:c{ 1:} 1:} 2:} d{ } }");
}

TEST(a_coroutine_whose_memory_is_used_again_is_unfinished)
{
    assert_nests("+mf0009000 ~*f0008000,9000 +a9000 ~*8f00,f0008008 ~*f0008000,9000 +a9000 -a9000 "
                 "-mf0009000",
                 "m{ 1:a{ 1:}x 1:a{ 1:} }");
}

TEST(a_goroutine_keeps_its_calls_when_its_stack_and_its_thread_change)
{
    struct bench bench;
    bench_init(&bench);
    struct thread_birth birth = {ORIGIN_SIBLING, bench.thread, .pid = 1, .tid = 2};
    struct recorded_thread *other = recorder_begin_thread(bench.recorder, &birth, 0);
    play(&bench, bench.thread, "+a8f00,a0,9000 +b7f00,b0,8000 +c8e00,a0,9000", false);
    play(&bench, other, "-c4fe00,a0,50000 -a4ff00,a0,50000", false);
    recorded_thread_end(bench.thread, NULL, bench.ticks);
    recorded_thread_end(other, NULL, bench.ticks);
    assert_string_equal(text_string(&bench.outcome), "2:a{ 3:b{ 2:c{ 2:} 2:} 3:}x");
    bench_deinit(&bench);
}

TEST(a_goroutines_landing_is_measured_from_the_end_of_its_stack)
{
    assert_nests("+a8f00,a0,9000 +b8e00,a0,9000 +c8d00,a0,9000 _*4fc00,a0,50000,4fe08 "
                 "_*4fc00,a0,50000,50000",
                 "1:a{ 1:b{ 1:c{ 1:}u 1:}u 1:}u");
}

TEST(a_forked_child_inherits_the_open_frames_and_exec_ends_them)
{
    struct bench bench;
    bench_init(&bench);
    play(&bench, bench.thread, "+m900 +a800 +b800", false);
    struct thread_birth birth = {ORIGIN_FORK, bench.thread, .pid = 2, .tid = 2};
    struct recorded_thread *child = recorder_begin_thread(bench.recorder, &birth, bench.ticks);
    play(&bench, child, "-b800", false);
    recorded_thread_exec(child, 2, (struct bytes){0}, bench.ticks);
    play(&bench, child, "+nf0000000 -nf0000000", false);
    recorded_thread_end(child, NULL, bench.ticks);
    recorded_thread_end(bench.thread, NULL, bench.ticks);
    assert_string_equal(text_string(&bench.outcome), "m{ a{ b{ ^m{ ^a{ ^b{ } } }x n{ } }x }x }x");
    bench_deinit(&bench);
}

TEST(a_duration_leaves_out_the_time_stood_still_and_each_way_is_counted)
{
    struct bench bench;
    bench_init(&bench);
    play(&bench, bench.thread, "+m900 +a800", true);
    recorded_thread_stood_still(bench.thread, 1000);
    bench.ticks += 1000;
    play(&bench, bench.thread, "-a800 +b800 -b800 <*808 -m900", false);
    recorded_thread_end(bench.thread, NULL, bench.ticks);

    const struct event *a = &bench.events.items[3], *b = a + 2, *m = a + 3;
    assert_true(a->duration_ns == 10 && a->stopped_ns == 1000);
    assert_true(b->duration_ns == 10 && b->stopped_ns == 0);
    assert_true(m->duration_ns == 60 && m->stopped_ns == 1000);
    assert_int_equal(bench.catalog.run.trap_events, 2);
    assert_int_equal(bench.catalog.run.jump_events, 4);
    bench_deinit(&bench);
}

static void assert_events_are_sound(const struct bench *bench)
{
    SCOPED_ARRAY ARRAY(struct event) open = {0};
    ARRAY_EACH(event, &bench->events) {
        size_t depth = 0, top = 0;
        for (size_t index = 0; index < open.count; index++) {
            if (open.items[index].stack == event->stack) {
                depth++;
                top = index;
            }
        }
        assert_int_equal(event->depth, depth - (event->kind == EVENT_EXIT));
        if (event->kind == EVENT_ENTER)
            ARRAY_PUSH(&open, *event);
        if (event->kind == EVENT_EXIT && depth) {
            assert_int_equal(open.items[top].function, event->function);
            assert_int_equal(open.items[top].time_ns + event->duration_ns, event->time_ns);
            ARRAY_REMOVE(&open, top);
        }
    }
    assert_int_equal(open.count, 0);
}

static void write_random_script(struct text *script, uint64_t *seed)
{
    static const uint64_t places[] = {0x8, 0x9000, 0xb000, 0x19000, 0xf0009000};
    uint64_t place = 0x9000;
    for (int count = 0; count < 300; count++) {
        if (!random_below(seed, 8))
            place = places[random_below(seed, COUNT_OF(places))];
        char sign = "+++++----<%?.!_~S"[random_below(seed, 17)];
        text_add_char(script, sign);
        if (sign != 'S')
            text_add_format(script, "%c%lx", "abA"[random_below(seed, 3)],
                            place + 8 * random_below(seed, 6));
        if (sign != 'S' && place == 0xb000)
            text_add(script, ",a0,c000");
        else if (sign != 'S' && !random_below(seed, 10))
            text_add_format(script, random_below(seed, 2) ? ",%lx" : ",%lx,20000",
                            places[random_below(seed, COUNT_OF(places))] + 8);
        text_add_char(script, ' ');
    }
}

TEST(any_raw_events_give_paired_calls_and_the_same_by_both_paths)
{
    for (uint64_t round = 0; round < 1500; round++) {
        uint64_t seed = round;
        SCOPED_TEXT struct text script = {0};
        write_random_script(&script, &seed);
        struct bench benches[2];
        for (struct bench *bench = benches; bench < benches + 2; bench++) {
            bench_init(bench);
            play(bench, bench->thread, text_string(&script), bench != benches);
            struct thread_birth birth = {round % 2 ? ORIGIN_FORK : ORIGIN_SIBLING, bench->thread,
                                         .pid = 1 + round % 2, .tid = 2};
            struct recorded_thread *other = recorder_begin_thread(bench->recorder, &birth, 0);
            play(bench, other, text_string(&script), bench != benches);
            recorded_thread_end(other, NULL, 0);
            recorded_thread_end(bench->thread, NULL, 0);
            assert_events_are_sound(bench);
        }
        assert_string_equal(text_string(&benches[0].outcome), text_string(&benches[1].outcome));
        bench_deinit(&benches[0]);
        bench_deinit(&benches[1]);
    }
}

RUN_TESTS(
    cmocka_unit_test(calls_nest_by_stack_pointer_however_large_their_frames),
    cmocka_unit_test(a_tail_call_is_a_child_and_ends_with_the_function_that_jumped),
    cmocka_unit_test(a_return_site_ends_only_the_calls_that_return_there),
    cmocka_unit_test(a_call_whose_return_cannot_be_watched_is_no_parent_of_the_next),
    cmocka_unit_test(a_move_into_a_functions_own_piece_is_no_new_call),
    cmocka_unit_test(unwinding_ends_the_frames_that_it_skips),
    cmocka_unit_test(a_function_that_catches_may_then_make_a_tail_call),
    cmocka_unit_test(setjmp_returns_once_and_then_is_a_landing),
    cmocka_unit_test(the_unwinders_own_ret_returns_from_nothing),
    cmocka_unit_test(a_thread_that_ends_while_unwinding_was_unwound_unless_a_signal_killed_it),
    cmocka_unit_test(a_handler_nests_under_what_it_interrupted_on_any_stack),
    cmocka_unit_test(an_untraced_handler_on_an_alternate_stack_may_call_twice),
    cmocka_unit_test(a_longjmp_out_of_a_handler_unwinds_both_stacks),
    cmocka_unit_test(a_coroutine_nests_on_its_own_stack_with_or_without_marks),
    cmocka_unit_test(above_the_outermost_frame_lies_another_stack_unless_it_was_unwound),
    cmocka_unit_test(coroutines_may_be_neighbours_in_their_callers_frame),
    cmocka_unit_test(a_coroutine_whose_memory_is_used_again_is_unfinished),
    cmocka_unit_test(a_goroutine_keeps_its_calls_when_its_stack_and_its_thread_change),
    cmocka_unit_test(a_goroutines_landing_is_measured_from_the_end_of_its_stack),
    cmocka_unit_test(a_forked_child_inherits_the_open_frames_and_exec_ends_them),
    cmocka_unit_test(a_duration_leaves_out_the_time_stood_still_and_each_way_is_counted),
    cmocka_unit_test(any_raw_events_give_paired_calls_and_the_same_by_both_paths))
