#include "tests/unit/unit.h"
#include "tracer/events/probe_cost.h"

#include <asm/prctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The system clock is read on both sides of the other, so a busy machine only widens the bounds. */
TEST(both_sources_measure_an_interval_alike)
{
    struct event_clock system, best;
    event_clock_init(&system, CLOCK_SOURCE_SYSTEM);
    event_clock_init(&best, event_clock_best_source());
    uint64_t outer = event_clock_ticks(&system);
    uint64_t start = event_clock_ticks(&best);
    uint64_t inner = event_clock_ticks(&system);
    usleep(20000);
    inner = event_clock_ticks(&system) - inner;
    uint64_t end = event_clock_ticks(&best);
    outer = event_clock_ticks(&system) - outer;
    assert_in_range(event_clock_ns(&best, end) - event_clock_ns(&best, start), inner - inner / 100,
                    outer + outer / 100);
}

TEST(ticks_convert_without_overflow_after_years_and_never_to_a_negative_time)
{
    struct event_clock clock = {.origin = 1000, .scale = CLOCK_SCALE_ONE / 4};
    assert_int_equal(event_clock_ns(&clock, 999), 0);
    assert_int_equal(event_clock_ns(&clock, 1000 + ((uint64_t)1 << 60)), (uint64_t)1 << 58);
}

TEST(the_tsc_is_not_chosen_where_it_may_not_be_read)
{
    assert_int_equal(prctl(PR_SET_TSC, PR_TSC_SIGSEGV), 0);
    enum clock_source source = event_clock_best_source();
    assert_int_equal(prctl(PR_SET_TSC, PR_TSC_ENABLE), 0);
    assert_int_equal(source, CLOCK_SOURCE_SYSTEM);
}

TEST(a_probe_has_a_cost_on_either_clock_and_measuring_it_gives_gs_back)
{
    const enum clock_source sources[] = {event_clock_best_source(), CLOCK_SOURCE_SYSTEM};
    for (size_t index = 0; index < 2; index++) {
        struct event_clock clock;
        event_clock_init(&clock, sources[index]);
        assert_true(probe_cost_measure(&clock) > 0);
        uint64_t base = 1;
        assert_int_equal(syscall(SYS_arch_prctl, ARCH_GET_GS, &base), 0);
        assert_int_equal(base, 0);
    }
}

RUN_TESTS(cmocka_unit_test(both_sources_measure_an_interval_alike),
          cmocka_unit_test(ticks_convert_without_overflow_after_years_and_never_to_a_negative_time),
          cmocka_unit_test(the_tsc_is_not_chosen_where_it_may_not_be_read),
          cmocka_unit_test(a_probe_has_a_cost_on_either_clock_and_measuring_it_gives_gs_back))
