#include "tracer/exports/tracks.h"

#include "tests/unit/filters/script.h"

#include <inttypes.h>

static void note_track(void *log, const struct track *track)
{
    text_add_format(log, "[%" PRIu64 ": %s] ", track->id, track->tid ? "thread" : "coroutine");
}

/* Logs each description, and each enter as `name@track.depth`. Returns how many slots it took. */
static size_t expect_placed(struct script *script, const char *expected)
{
    SCOPED_TEXT struct text log = {0};
    struct tracks tracks = {.describe = note_track, .context = &log};
    ARRAY_EACH(event, &script->events) {
        struct track_place place = tracks_follow(&tracks, event);
        if (event->kind == EVENT_ENTER)
            text_add_format(&log, "%s@%" PRIu64 ".%u ",
                            catalog_function(&script->catalog, event->function)->name,
                            place.track->id, place.depth);
    }
    assert_string_equal(text_string(&log), expected);
    size_t slots = tracks.by_slot.count;
    tracks_deinit(&tracks);
    return slots;
}

TEST(a_coroutine_keeps_its_track_when_it_changes_threads)
{
    SCOPED_SCRIPT struct script script = script_parse("a( ~1 c( @2 b( ~1 d() ) @2 ) @1 )");
    expect_placed(&script, "[1: thread] a@1.0 [2: coroutine] c@2.0 [3: thread] b@3.0 d@2.1 ");
}

TEST(a_tid_that_is_used_again_gets_a_new_track_in_the_old_memory)
{
    SCOPED_SCRIPT struct script script = script_parse("a() $ b() $ c()");
    const char *expected = "[1: thread] a@1.0 [2: thread] b@2.0 [3: thread] c@3.0 ";
    assert_int_equal(expect_placed(&script, expected), 1);
}

TEST(a_later_coroutine_takes_over_a_track_unless_they_overlap_in_time)
{
    SCOPED_SCRIPT struct script script = script_parse("~1 a() b() c()");
    /* Another thread's events may come later in the stream, and yet be earlier. */
    script.events.items[5].time_ns = 1;
    expect_placed(&script, "[1: thread] [2: coroutine] a@2.0 b@2.0 [3: coroutine] c@3.0 ");
}

TEST(two_stacks_that_are_open_at_once_never_share_a_track)
{
    SCOPED_SCRIPT struct script script = script_parse("a( ~1 b( @1 ) ~1 )");
    ARRAY_EACH(event, &script.events)
        event->flags = 0;
    expect_placed(&script, "[1: thread] a@1.0 [2: coroutine] b@2.0 ");
}

RUN_TESTS(cmocka_unit_test(a_coroutine_keeps_its_track_when_it_changes_threads),
          cmocka_unit_test(a_tid_that_is_used_again_gets_a_new_track_in_the_old_memory),
          cmocka_unit_test(a_later_coroutine_takes_over_a_track_unless_they_overlap_in_time),
          cmocka_unit_test(two_stacks_that_are_open_at_once_never_share_a_track))
