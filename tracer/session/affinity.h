/*
 * Affinity: keeping the recorder off the cores on which traced threads are busy.
 *
 * With no idle core, the kernel wakes a thread where it last ran, and leaves it there for seconds.
 * If that is a server's core, each drain holds up every request that is waiting. Only the calling
 * thread's affinity is ever changed, and only within the cores that its process was given.
 *
 * The other cores may have a real-time task, which would starve the recorder and so stall the
 * program. A guard thread keeps all the cores, and gives them back to a recorder that falls silent.
 */
#pragma once

#include "base/helper.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

/* All zeros at first, but for `patience_ns`. */
struct affinity {
    /* So long without a review, or up to twice that, counts as starving. */
    uint64_t patience_ns;
    cpu_set_t chosen;
    uint64_t resumes_at_ns;

    pthread_t recorder;
    struct helper guard;
    sem_t dismissal;
    atomic_bool is_narrowed, has_reviewed, was_starved;
};

/* Keeps to the cores that are not `busy`, if there are any, and if it is not resting. */
void affinity_review(struct affinity *affinity, const cpu_set_t *busy, uint64_t now_ns);

/* Reviews before that time take all the cores. */
void affinity_rest(struct affinity *affinity, uint64_t until_ns);

/* Takes all the cores again, until the next review. A new thread would inherit ours. */
void affinity_widen(struct affinity *affinity);

void affinity_deinit(struct affinity *affinity);
