#include "tracer/trace/open_stack.h"

#include "tracer/stacks/event.h"

enum {
    /* Past this much in all, the arguments of open frames are left out of snapshots. */
    MAX_KEPT_ARGUMENTS = 32 << 20,
    KEPT_CAPACITY = 256,
};

void open_stack_settle(struct open_stack *stack, const struct buffer *payloads,
                       struct settled_totals *totals)
{
    for (; stack->settled < stack->frames.count; stack->settled++) {
        struct open_frame *frame = &stack->frames.items[stack->settled];
        size_t offset = stack->arguments.count;
        if (totals->argument_bytes + frame->payload_size > MAX_KEPT_ARGUMENTS) {
            frame->payload_size = 0;
            frame->flags |= EVENT_INHERITED;
        }
        ARRAY_APPEND(&stack->arguments, payloads->items + frame->payload_offset,
                     frame->payload_size);
        frame->payload_offset = offset;
        totals->argument_bytes += frame->payload_size;
        totals->frames++;
    }
}

void open_stack_pop(struct open_stack *stack, struct settled_totals *totals)
{
    const struct open_frame *frame = &stack->frames.items[--stack->frames.count];
    if (stack->frames.count < stack->settled) {
        stack->settled--;
        stack->arguments.count -= frame->payload_size;
        totals->argument_bytes -= frame->payload_size;
        totals->frames--;
    }
}

void open_stack_trim(struct open_stack *stack)
{
    if (!stack->frames.count && stack->frames.capacity > KEPT_CAPACITY) {
        ARRAY_FREE(&stack->frames);
        ARRAY_FREE(&stack->arguments);
    }
}
