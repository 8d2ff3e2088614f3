/* The test's own thread stands for the recorder's, on two of the cores that it has. */
#include "tracer/session/affinity.h"

#include "base/monotonic.h"
#include "tests/unit/unit.h"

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

static void rig_init(struct rig *rig)
{
    *rig = (struct rig){.now_ns = NS_PER_SECOND};
    assert_int_equal(sched_getaffinity(0, sizeof(rig->at_start), &rig->at_start), 0);
    if (CPU_COUNT(&rig->at_start) < 2)
        skip();
    for (int core = 0, found = 0; found < 2; core++)
        if (CPU_ISSET(core, &rig->at_start))
            rig->cores[found++] = core;
    rig_confine(rig, BOTH);
}

static void rig_deinit(const struct rig *rig)
{
    assert_int_equal(sched_setaffinity(0, sizeof(rig->at_start), &rig->at_start), 0);
}

static void assert_keeps_to(const struct rig *rig, enum cores cores)
{
    cpu_set_t present, expected = rig_set(rig, cores);
    assert_int_equal(sched_getaffinity(0, sizeof(present), &present), 0);
    assert_true(CPU_EQUAL(&present, &expected));
}

static void assert_review(struct rig *rig, uint64_t after_ms, enum cores busy, enum cores expected)
{
    cpu_set_t set = rig_set(rig, busy);
    rig->now_ns += after_ms * NS_PER_MILLISECOND;
    affinity_review(&rig->affinity, &set, rig->now_ns);
    assert_keeps_to(rig, expected);
}

TEST(it_keeps_off_the_busy_cores_unless_all_are)
{
    struct rig rig;
    rig_init(&rig);
    assert_review(&rig, 4, NEITHER, BOTH);
    assert_review(&rig, 4, FIRST, SECOND);
    assert_review(&rig, 4, SECOND, FIRST);
    assert_review(&rig, 4, BOTH, BOTH);
    assert_review(&rig, 4, FIRST, SECOND);
    assert_review(&rig, 4, NEITHER, BOTH);
    assert_review(&rig, 4, FIRST, SECOND);
    affinity_widen(&rig.affinity);
    assert_keeps_to(&rig, BOTH);
    rig_deinit(&rig);
}

TEST(it_takes_no_core_that_the_user_has_ruled_out_before_or_since)
{
    struct rig rig;
    rig_init(&rig);
    rig_confine(&rig, FIRST);
    assert_review(&rig, 4, FIRST, FIRST);
    rig_confine(&rig, BOTH);
    assert_review(&rig, 4, FIRST, SECOND);
    rig_confine(&rig, FIRST);
    assert_review(&rig, 4, FIRST, FIRST);
    assert_review(&rig, 4, NEITHER, FIRST);
    rig_deinit(&rig);
}

TEST(once_starved_it_takes_all_cores_for_a_hundred_times_as_long)
{
    struct rig rig;
    rig_init(&rig);
    assert_review(&rig, 1000, FIRST, SECOND);
    assert_review(&rig, 20, FIRST, SECOND);
    assert_review(&rig, 1000, FIRST, BOTH);
    assert_review(&rig, 99000, FIRST, BOTH);
    assert_review(&rig, 2000, FIRST, SECOND);
    rig_deinit(&rig);
}

RUN_TESTS(cmocka_unit_test(it_keeps_off_the_busy_cores_unless_all_are),
          cmocka_unit_test(it_takes_no_core_that_the_user_has_ruled_out_before_or_since),
          cmocka_unit_test(once_starved_it_takes_all_cores_for_a_hundred_times_as_long))
