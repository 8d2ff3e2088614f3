/*
 * The tail of a stream: the calls that began last, under the frames that were open.
 *
 * "Last" is by the clock, not by the order in which threads were drained. The open frames come as
 * inherited enters that keep their times and arguments. A thread with no call in the tail is left
 * out. All zeros but for `calls` is an empty one.
 */
#pragma once

#include "tracer/filters/held_events.h"

#include <stdbool.h>

struct tail_remnant {
    struct held_events events;
    /* The last trim that put these back in the queue. */
    uint64_t kept_by;
};

struct tail_remnants ARRAY_OF(struct tail_remnant);

struct tail {
    size_t calls;
    /* So many calls at the start are taken to lie before the tail; and when the last of them began.
     */
    uint64_t calls_to_pass, passed_ns;
    struct held_events queue, spare;
    /* The queue is trimmed when it has this many events. */
    size_t trim_at;
    /* What is left of the events that were trimmed: open frames by stack, and names by thread. */
    struct tail_remnants stacks, threads;
    uint64_t trims;
    ARRAY(uint64_t) times;
    /* After a trim: whether there were `calls` calls, and if so when the first of them began. */
    bool is_full;
    uint64_t start_ns;
};

void tail_take(struct tail *tail, struct batch batch);
struct batch tail_finish(struct tail *tail);

/* Leaves an empty one with the same `calls`. */
void tail_deinit(struct tail *tail);
