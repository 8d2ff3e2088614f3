#include "tracer/trace/open_stack.h"

#include "tracer/stacks/event.h"

enum {
    /* Past this much in all, the arguments of open frames are left out of snapshots. */
    MAX_KEPT_ARGUMENTS = 32 << 20,
    KEPT_CAPACITY = 256,
};

void open_stack_push(struct open_stack *stack, struct open_frame frame, const uint8_t *payload,
                     struct open_totals *totals)
{
    if (totals->argument_bytes + frame.payload_size > MAX_KEPT_ARGUMENTS) {
        frame.payload_size = 0;
        frame.flags |= EVENT_INHERITED;
    }
    ARRAY_PUSH(&stack->frames, frame);
    ARRAY_APPEND(&stack->arguments, payload, frame.payload_size);
    totals->argument_bytes += frame.payload_size;
    totals->frames++;
}

void open_stack_pop(struct open_stack *stack, struct open_totals *totals)
{
    const struct open_frame *frame = &stack->frames.items[--stack->frames.count];
    stack->arguments.count -= frame->payload_size;
    totals->argument_bytes -= frame->payload_size;
    totals->frames--;
}

void open_stack_trim(struct open_stack *stack)
{
    if (!stack->frames.count && stack->frames.capacity > KEPT_CAPACITY) {
        ARRAY_FREE(&stack->frames);
        ARRAY_FREE(&stack->arguments);
    }
}
