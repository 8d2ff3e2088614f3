/*
 * Rings: one thread's control block, and the records that its stubs have written.
 *
 * The thread writes and the tracer reads, with no lock. A ring starts small and grows when its
 * thread stops on it. Whatever the tracee writes there, reading stays in bounds and ends.
 */
#pragma once

#include "base/memory.h"
#include "tracer/events/arena.h"

struct ring;

/* For a new thread, or the thread of a new child. NULL if the arena has no control block left. */
struct ring *ring_create(struct arena *arena, struct error *error);

/* Once the thread has ended, or no longer has this GS base. Drain it first. */
void ring_destroy(struct ring *ring);

uint64_t ring_gs_base(const struct ring *ring);

/* These two may be called while the thread runs. `locator` is from `watch_table_locator`. */
void ring_set_watch_table(struct ring *ring, uint64_t locator);
void ring_set_errno_offset(struct ring *ring, int64_t offset_from_fs_base);

/* For `probe_run` and its `struct machine`, while the thread is stopped. */
uint64_t *ring_marker(struct ring *ring);
uint64_t *ring_remembered(struct ring *ring);

/*
 * Whether the thread has written some 16 KB since the last drain. Unlike draining, asking takes no
 * cache line from the thread: ask in every round, and drain the other rings every few milliseconds.
 */
bool ring_is_ripe(const struct ring *ring);

struct ring_activity {
    /* Where the thread has lately run, by its own word; or -1 if the ring has not been ripe. */
    int core;
    /* The thread has slept, has dropped events, or has stopped on a ring that could not grow. */
    bool was_full;
};

/* What has happened since the last call. */
struct ring_activity ring_take_activity(struct ring *ring);

struct ring_batch {
    /* How many events were dropped before these records. */
    uint64_t lost;
    /* For how many ticks the thread slept before these records, as if stopped for the tracer. */
    uint64_t slept;
    /* The tracee has overwritten the control block, so an unknown number were lost. */
    bool is_damaged;
    /* For `raw_event_take`. There may be none. They are valid until the consumer returns. */
    struct bytes records;
};

typedef void ring_consumer(void *context, const struct ring_batch *batch);

/*
 * Hands over, in order and in a few batches at most, all that was committed or dropped before the
 * call. Returns the size of the records.
 */
size_t ring_drain(struct ring *ring, ring_consumer *consume, void *context);

/*
 * After PROBE_CAUSE_FULL_RING, and before `ring_relieve`: the ticks at which the thread began to
 * wait, which a busy tracer hears of late. The tracee's word for it, or 0.
 */
uint64_t ring_full_since(const struct ring *ring);

/*
 * After PROBE_CAUSE_FULL_RING, with the thread unwound and the ring drained: grows the ring if the
 * arena can spare that. Under ON_FULL_DROP a thread stops for this once, and then drops.
 */
void ring_relieve(struct ring *ring);

/*
 * After `ring_relieve`: if the ring is large by now, the thread will sleep on a futex when it is
 * full, for as long as it stays busy. An int3 that the tracer has not heard of kills a thread if
 * the tracer is killed, and a sleep does not. But a seccomp filter, even one that is yet to come,
 * might kill it for the system call.
 */
void ring_let_sleep(struct ring *ring);
/* Only such a ring ever lets its thread sleep. */
bool ring_is_large(const struct ring *ring);

/*
 * From now on every event of this thread stops for the tracer, with PROBE_CAUSE_FULL_RING, and its
 * stubs read no clock. For a thread that may not, by PR_SET_TSC or seccomp. It is stopped, outside
 * probe code, and the ring is drained.
 */
void ring_bypass(struct ring *ring);
