/*
 * The encoder's copy of one stack's open frames.
 *
 * Most frames close within the section that opened them, so their arguments are left where they
 * were written. Only a frame that outlives its section is settled, and gets a copy.
 */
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
    /* Into the stack's `arguments` if the frame is settled, or else into the payload column. */
    uint32_t payload_offset;
    uint16_t payload_size;
    uint8_t flags;
};

struct open_stack {
    ARRAY(struct open_frame) frames;
    /* The outermost frames, which have outlived the section that holds their enters. */
    size_t settled;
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
struct settled_totals {
    size_t frames, argument_bytes;
};

/* Moves the arguments of the open frames out of `payloads`, the column that is about to go. */
void open_stack_settle(struct open_stack *stack, const struct buffer *payloads,
                       struct settled_totals *totals);

void open_stack_pop(struct open_stack *stack, struct settled_totals *totals);

/* Gives back the memory of a stack that was deep and is now empty. */
void open_stack_trim(struct open_stack *stack);
