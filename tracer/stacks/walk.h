/*
 * A walk: a run of *plain* calls, each just under the innermost frame or that frame's return.
 *
 * They are matched as the general path would, and handed to an outlet that is compiled into the
 * loop of walker.h. One outlet makes events. The trace writer has another, which encodes the call
 * on the spot: a loop of its own would take every unforeseen branch a second time
 * (tests: any_raw_events_give_paired_calls_and_the_same_by_both_paths,
 * a_trace_is_the_same_whether_it_takes_walks_or_events).
 */
#pragma once

#include "tracer/events/raw_event.h"
#include "tracer/stacks/recording.h"

enum {
    /*
     * A walk's calls add up to no more than this, if each counts as WALK_CALL_SIZE and its payload.
     * So an outlet can make room for them all at once.
     */
    WALK_SIZE = 32 << 10,
    WALK_CALL_SIZE = RECORD_PAYLOAD,
    /* A gap between two calls is seldom longer. An outlet can store this one in a byte. */
    BRIEF_GAP_NS = 127,
    /* From a record to the ring's lines that should come over from the thread's core meanwhile. */
    READ_AHEAD = 2048,
};

struct walk {
    struct recorded_thread *thread;
    /* What is used up is taken off the front. */
    struct bytes *records;
    /* It ends where time runs back, or at a gap over both this and BRIEF_GAP_NS. */
    uint64_t longest_gap_ns;
    /* An enter that the thread might make now: the walk's events have its context, and no flags. */
    struct event model;
};

/* The walk names no function with a greater index. */
static inline size_t walk_function_bound(const struct walk *walk)
{
    return walk->thread->recorder->functions.count;
}

/* An enter or a return. */
struct plain_call {
    uint32_t function;
    uint64_t time_ns;
    /* Since the walk's last call, or since the model's time. */
    uint64_t elapsed_ns;
    /* Of a return. */
    uint64_t duration_ns;
    /* It has PAYLOAD_SLACK behind it. */
    struct bytes payload;
};

/* What a walk has done to its stack. */
struct walk_balance {
    size_t enters;
    /* How many of the frames that it found it has closed. */
    size_t closed;
    /* The frames that it leaves open, with their `arguments`. */
    struct frame *opened, *opened_end;
};

struct outlet {
    /* Either may refuse, and so end the walk before that call. */
    bool (*enter)(void *state, const struct plain_call *call);
    bool (*leave)(void *state, const struct plain_call *call);
    void (*end)(void *state, const struct walk_balance *balance);
    /* READ_AHEAD, unless the records are a copy. */
    ptrdiff_t read_ahead;
};
