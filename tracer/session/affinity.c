#include "tracer/session/affinity.h"

#include "base/attributes.h"
#include "base/monotonic.h"

enum {
    /* After starving it rests so many times its patience, so trying again costs the program 1%. */
    REST_TO_PATIENCE = 200
};

/* The guard shares no lock with the recorder, which could starve while holding it. */
static void *affinity_guard(void *context)
{
    struct affinity *affinity = context;
    for (;;) {
        struct timespec deadline = ns_timespec(monotonic_ns() + affinity->patience_ns);
        if (sem_clockwait(&affinity->dismissal, CLOCK_MONOTONIC, &deadline) == 0)
            return NULL;

        cpu_set_t given;
        if (!atomic_exchange(&affinity->has_reviewed, false) && affinity->is_narrowed &&
            sched_getaffinity(0, sizeof(given), &given) == 0) {
            affinity->was_starved = true;
            pthread_setaffinity_np(affinity->recorder, sizeof(given), &given);
        }
    }
}

static void affinity_avoid(struct affinity *affinity, const cpu_set_t *busy)
{
    cpu_set_t given, wanted;
    if (!affinity->guard.is_running ||
        pthread_getaffinity_np(affinity->guard.thread, sizeof(given), &given) != 0)
        return;

    CPU_AND(&wanted, &given, busy);
    CPU_XOR(&wanted, &given, &wanted);
    if (!CPU_COUNT(&wanted))
        wanted = given;
    /* The guard must know first: we may starve inside the call. */
    affinity->is_narrowed = !CPU_EQUAL(&wanted, &given);
    if (!CPU_EQUAL(&wanted, &affinity->chosen) &&
        sched_setaffinity(0, sizeof(wanted), &wanted) == 0)
        affinity->chosen = wanted;
}

void affinity_widen(struct affinity *affinity)
{
    static const cpu_set_t none;
    if (affinity->is_narrowed)
        affinity_avoid(affinity, &none);
}

void affinity_rest(struct affinity *affinity, uint64_t until_ns)
{
    affinity->resumes_at_ns = GREATER(affinity->resumes_at_ns, until_ns);
}

void affinity_review(struct affinity *affinity, const cpu_set_t *busy, uint64_t now_ns)
{
    affinity->has_reviewed = true;
    if (atomic_exchange(&affinity->was_starved, false))
        affinity_rest(affinity, now_ns + REST_TO_PATIENCE * affinity->patience_ns);
    if (now_ns < affinity->resumes_at_ns || !CPU_COUNT(busy)) {
        affinity_widen(affinity);
        return;
    }

    if (!affinity->guard.is_running) {
        affinity->recorder = pthread_self();
        sem_init(&affinity->dismissal, 0, 0);
        helper_start(&affinity->guard, affinity_guard, affinity);
    }
    affinity_avoid(affinity, busy);
}

void affinity_deinit(struct affinity *affinity)
{
    affinity_widen(affinity);
    if (affinity->guard.is_running)
        sem_post(&affinity->dismissal);
    helper_await(&affinity->guard);
}
