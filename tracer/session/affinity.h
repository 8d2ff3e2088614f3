/*
 * Affinity: keeping the recorder off the cores on which traced threads are busy.
 *
 * With no idle core, the kernel wakes a thread where it last ran, and leaves it there for seconds.
 * If that is a server's core, each drain holds up every request that is waiting. Only our own
 * thread's affinity is ever changed, and only within what we were given.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros at first. */
struct affinity {
    /* The cores that we were given, and those that we have kept to since. */
    cpu_set_t given, chosen;
    bool is_narrowed;
    uint64_t reviewed_at_ns, resumes_at_ns;
};

/*
 * Call it every few milliseconds. It keeps to the cores that are not `busy`, if there are any. If
 * it is called late, those may have a task that leaves us no time, so it takes all for a while.
 */
void affinity_review(struct affinity *affinity, const cpu_set_t *busy, uint64_t now_ns);

/* Takes all the cores again, until the next review. A new thread inherits ours. */
void affinity_widen(struct affinity *affinity);
