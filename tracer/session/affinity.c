#include "tracer/session/affinity.h"

#include "base/monotonic.h"

enum {
    /* Several times an idle event loop's sleep, and the slice of an ordinary task. */
    STARVED_NS = 50 * NS_PER_MILLISECOND,
    /* So trying again costs the program a hundredth of its time at worst. */
    REST_TO_STARVATION = 100,
};

static void affinity_avoid(struct affinity *affinity, const cpu_set_t *busy)
{
    cpu_set_t present;
    if ((!affinity->is_narrowed && !CPU_COUNT(busy)) ||
        sched_getaffinity(0, sizeof(present), &present) != 0)
        return;
    /* A mask that is not ours is the user's new wish. */
    if (!CPU_EQUAL(&present, &affinity->chosen))
        affinity->given = present;

    cpu_set_t *chosen = &affinity->chosen;
    CPU_AND(chosen, &affinity->given, busy);
    CPU_XOR(chosen, &affinity->given, chosen);
    if (!CPU_COUNT(chosen))
        *chosen = affinity->given;
    if (!CPU_EQUAL(chosen, &present) && sched_setaffinity(0, sizeof(*chosen), chosen) != 0)
        *chosen = present;
    affinity->is_narrowed = !CPU_EQUAL(chosen, &affinity->given);
}

void affinity_widen(struct affinity *affinity)
{
    static const cpu_set_t none;
    affinity_avoid(affinity, &none);
}

void affinity_review(struct affinity *affinity, const cpu_set_t *busy, uint64_t now_ns)
{
    uint64_t gap_ns = now_ns - affinity->reviewed_at_ns;
    affinity->reviewed_at_ns = now_ns;
    if (affinity->is_narrowed && gap_ns > STARVED_NS)
        affinity->resumes_at_ns = now_ns + REST_TO_STARVATION * gap_ns;

    if (now_ns < affinity->resumes_at_ns)
        affinity_widen(affinity);
    else
        affinity_avoid(affinity, busy);
}
