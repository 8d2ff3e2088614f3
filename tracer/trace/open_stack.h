/* The encoder's copy of one stack's open frames, from which it makes snapshots. */
#pragma once

#include "base/array.h"

#include <stdbool.h>

/* Whose events these are. */
struct context {
    uint32_t stack, thread, image;
    int32_t pid, tid;
};

struct open_frame {
    uint64_t time_ns;
    /* As the file numbers it. */
    uint32_t function;
    uint16_t payload_size;
    uint8_t flags;
};

struct open_stack {
    ARRAY(struct open_frame) frames;
    /* The frames' payloads, end to end. */
    struct buffer arguments;
    /* The innermost frames whose enters were skipped, and the events lost for good. */
    size_t skipped;
    uint64_t lost, skipped_ns;
    /* Those of its latest event. */
    struct context context;
    uint8_t coroutine_flag;
    bool is_touched;
};

/* Over all stacks. */
struct open_totals {
    size_t frames, argument_bytes;
};

/* `payload` is copied. Past a limit for all stacks, the frame has none and counts as inherited. */
void open_stack_push(struct open_stack *stack, struct open_frame frame, const uint8_t *payload,
                     struct open_totals *totals);

void open_stack_pop(struct open_stack *stack, struct open_totals *totals);

/* Gives back the memory of a stack that was deep and is now empty. */
void open_stack_trim(struct open_stack *stack);
