/*
 * The recorder: raw events in, matched calls out.
 *
 * It drains the threads' rings, matches entries and exits by stack pointer, and hands events to a
 * sink. The session tells it what rings cannot: that threads begin and end, fork, exec, take a
 * signal or stand still. Each of those first drains the thread, which is stopped or gone, and
 * `ticks` is when it happened by the event clock. Whatever the rings hold, the output obeys
 * event.h.
 */
#pragma once

#include "tracer/events/clock.h"
#include "tracer/events/ring.h"
#include "tracer/stacks/catalog.h"
#include "tracer/stacks/event.h"

struct recorder;
struct recorded_thread;

struct recorder_options {
    struct catalog *catalog;
    const struct event_clock *clock;
    struct sink *sink;
    /*
     * The function that begins at `address` in the process of the thread with this `owner`, or
     * NULL. It is asked once for each code pointer in a payload; the name is copied. May be NULL.
     */
    const char *(*name_code)(void *owner, uint64_t address);
    /* Merge all threads' events by time, as far as they have been written. That costs more. */
    bool orders_by_time;
};

struct recorder *recorder_create(const struct recorder_options *options);
/* End every thread first. */
void recorder_destroy(struct recorder *recorder);

enum drain_reach {
    DRAIN_RIPE_RINGS, /* for every turn of the event loop */
    DRAIN_ALL_RINGS,  /* for every few milliseconds */
};

/* Drains, and then hands all that is pending to the sink. Returns the size of the records. */
size_t recorder_drain(struct recorder *recorder, enum drain_reach reach);

/* Hands what is pending to the sink, with no draining. */
void recorder_flush(struct recorder *recorder);

enum thread_origin {
    /* The first thread that we know of a process: launched, or attached to. */
    ORIGIN_FIRST,
    /* Another thread of `relative`'s process. */
    ORIGIN_SIBLING,
    /* A child of fork or vfork, which goes on in the frames that `relative` has open. */
    ORIGIN_FORK,
    /* A child that starts on a stack of its own, as posix_spawn's does. */
    ORIGIN_SPAWN,
};

struct thread_birth {
    enum thread_origin origin;
    /* For a child, the thread that made it, which has not run since. */
    struct recorded_thread *relative;
    int32_t pid, tid;
    /* May be NULL. */
    const char *name;
    void *owner;
};

struct recorded_thread *recorder_begin_thread(struct recorder *recorder,
                                              const struct thread_birth *birth, uint64_t ticks);

/*
 * Its open calls end as unfinished, or as unwound if it was being cancelled, and it is freed. For
 * the last thread of a process that has exited, pass its wait status; otherwise NULL.
 */
void recorded_thread_end(struct recorded_thread *thread, const int *wait_status, uint64_t ticks);

/* The ring stays the caller's. The one before is drained and let go; `ring` may be NULL. */
void recorded_thread_use_ring(struct recorded_thread *thread, struct ring *ring);

/* The thread is stopped: takes in all that is in its ring. */
void recorded_thread_drain(struct recorded_thread *thread);

/* Takes in the ring, and then records from `probe_run`. `by_trap` is for the count of each kind. */
void recorded_thread_add(struct recorded_thread *thread, struct bytes records, bool by_trap);

/* Call it as the thread resumes, after the stop's records: its open calls stood still so long. */
void recorded_thread_stood_still(struct recorded_thread *thread, uint64_t ticks_stopped);

/*
 * A frame that was open when we came, outermost first, before the thread's first record.
 * `stack_pointer` is where its return address lies: its CFA less 8.
 */
void recorded_thread_inherit(struct recorded_thread *thread, uint32_t function,
                             uint64_t stack_pointer, uint64_t ticks);

/* A signal is being delivered. A handler nests under the innermost call, on whatever stack. */
void recorded_thread_signal(struct recorded_thread *thread, int signal, uint64_t ticks);

/*
 * The thread has a new image, and is now called `tid`. Its calls end as unfinished and its ring is
 * let go. End the process's other threads first. `command` is as in /proc/PID/cmdline.
 */
void recorded_thread_exec(struct recorded_thread *thread, int32_t tid, struct bytes command,
                          uint64_t ticks);

/* Does nothing if the name is the same. */
void recorded_thread_rename(struct recorded_thread *thread, const char *name, uint64_t ticks);

/* Call it before a module of the thread's process goes, or once one has come. */
void recorded_thread_code_changed(struct recorded_thread *thread);
