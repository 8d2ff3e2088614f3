/* The test's own thread stands for the recorder's, on two of the cores that it has. */
#include "tracer/session/affinity.h"

#include "base/monotonic.h"
#include "tests/unit/unit.h"

#include <unistd.h>

enum {
    /* However busy the machine is, the guard does not step in. */
    HOUR_MS = 3600000
};

enum cores {
    NEITHER,
    FIRST,
    SECOND,
    BOTH,
};

struct rig {
    struct affinity affinity;
    cpu_set_t at_start;
    int cores[2];
    uint64_t now_ns;
};

static cpu_set_t rig_set(const struct rig *rig, enum cores cores)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (int index = 0; index < 2; index++)
        if (cores >> index & 1)
            CPU_SET(rig->cores[index], &set);
    return set;
}

static void rig_confine(const struct rig *rig, enum cores cores)
{
    cpu_set_t set = rig_set(rig, cores);
    assert_int_equal(sched_setaffinity(0, sizeof(set), &set), 0);
}

static void rig_init(struct rig *rig, uint64_t patience_ms)
{
    *rig = (struct rig){.affinity.patience_ns = patience_ms * NS_PER_MILLISECOND};
    assert_int_equal(sched_getaffinity(0, sizeof(rig->at_start), &rig->at_start), 0);
    if (CPU_COUNT(&rig->at_start) < 2)
        skip();
    for (int core = 0, found = 0; found < 2; core++)
        if (CPU_ISSET(core, &rig->at_start))
            rig->cores[found++] = core;
    rig_confine(rig, BOTH);
}

static void rig_deinit(struct rig *rig)
{
    affinity_deinit(&rig->affinity);
    assert_int_equal(sched_setaffinity(0, sizeof(rig->at_start), &rig->at_start), 0);
}

static bool keeps_to(const struct rig *rig, enum cores cores)
{
    cpu_set_t present, expected = rig_set(rig, cores);
    assert_int_equal(sched_getaffinity(0, sizeof(present), &present), 0);
    return CPU_EQUAL(&present, &expected);
}

static void review(struct rig *rig, uint64_t after_ms, enum cores busy)
{
    cpu_set_t set = rig_set(rig, busy);
    rig->now_ns += after_ms * NS_PER_MILLISECOND;
    affinity_review(&rig->affinity, &set, rig->now_ns);
}

static void assert_review(struct rig *rig, uint64_t after_ms, enum cores busy, enum cores expected)
{
    review(rig, after_ms, busy);
    assert_true(keeps_to(rig, expected));
}

TEST(it_keeps_off_the_busy_cores_unless_all_are)
{
    struct rig rig;
    rig_init(&rig, HOUR_MS);
    assert_review(&rig, 4, NEITHER, BOTH);
    assert_review(&rig, 4, FIRST, SECOND);
    assert_review(&rig, 4, SECOND, FIRST);
    assert_review(&rig, 4, BOTH, BOTH);
    assert_review(&rig, 4, FIRST, SECOND);
    assert_review(&rig, 4, NEITHER, BOTH);
    assert_review(&rig, 4, FIRST, SECOND);
    affinity_widen(&rig.affinity);
    assert_true(keeps_to(&rig, BOTH));
    rig_deinit(&rig);
}

TEST(it_takes_no_core_that_it_was_not_given)
{
    struct rig rig;
    rig_init(&rig, HOUR_MS);
    rig_confine(&rig, FIRST);
    assert_review(&rig, 4, FIRST, FIRST);
    assert_review(&rig, 4, SECOND, FIRST);
    assert_review(&rig, 4, NEITHER, FIRST);
    rig_deinit(&rig);
}

TEST(a_silent_recorder_gets_all_cores_back_and_keeps_them_for_a_while)
{
    struct rig rig;
    rig_init(&rig, 1);
    review(&rig, 0, FIRST);
    while (!keeps_to(&rig, BOTH))
        usleep(1000);

    /* As for the stop that a full ring has brought meanwhile. */
    affinity_widen(&rig.affinity);
    /* A guard that is halfway through a round would report the same starving once more. */
    usleep(20000);
    assert_review(&rig, 1, FIRST, BOTH);
    assert_review(&rig, 190, FIRST, BOTH);
    review(&rig, 20, FIRST);
    assert_true(rig.affinity.is_narrowed);
    rig_deinit(&rig);
}

RUN_TESTS(cmocka_unit_test(it_keeps_off_the_busy_cores_unless_all_are),
          cmocka_unit_test(it_takes_no_core_that_it_was_not_given),
          cmocka_unit_test(a_silent_recorder_gets_all_cores_back_and_keeps_them_for_a_while))
