/* The hot loop that takes a walk. Its function should be UNHOISTED. */
#pragma once

#include "tracer/stacks/walk.h"

enum {
    /* A frame with any other flag takes the general path. */
    PLAIN_FRAME_FLAGS = FRAME_CHAINED | FRAME_IN_PIECE
};

/*
 * What the loop only looks up or counts. It is kept in memory on purpose: given the choice, a
 * compiler spends its registers on these, and spills what changes with every event.
 */
struct walk_ledger {
    struct recorded_thread *thread;
    struct event_clock clock;
    uint64_t longest_gap_ns;
    const struct shortcut *shortcuts;
    size_t shortcut_count;
    /* No record is taken whose address and payload size add up to more. */
    uintptr_t last;
    /* No plain call ends the one, or opens a frame above the other. */
    const struct frame *floor, *ceiling;
    /* The frames above this one are the walk's own, and need no look before they end. */
    struct frame *found;
    size_t enters;
    /* The records that were taken, less the enters and returns that they gave. */
    ptrdiff_t surplus;
};

void walk_open_ledger(const struct walk *walk, struct walk_ledger *ledger);
/* Moves the walk and its thread on to where the loop has got. */
struct walk_balance walk_close_ledger(struct walk *walk, const struct walk_ledger *ledger,
                                      const uint8_t *record, struct frame *top, uint64_t now_ns);

/* What is too rare to be inlined. `id` is the record's event. */
COLD bool walk_joins_frame(struct recorded_thread *thread, struct frame *frame, uint32_t id);
COLD uint32_t walk_look_at_entry(struct recorded_thread *thread, uint32_t id,
                                 struct bytes arguments);
COLD struct bytes walk_prepare_result(struct recorded_thread *thread, uint32_t function,
                                      uint32_t id, struct bytes payload);

/* A step is compiled three times. The careful one takes what either of the others has left. */
enum gait {
    /* No payload, and a brief gap. Most of the work drops out. */
    GAIT_BARE,
    /* Nothing that needs a function call, so that a loop of these has all the registers. */
    GAIT_USUAL,
    GAIT_CAREFUL,
};

/* What the loop keeps in registers. */
struct walker {
    struct walk_ledger *ledger;
    struct outlet outlet;
    void *state;
    const uint8_t *record;
    struct frame *top;
    uint64_t now_ns;
};

/* Makes the stack pointer a position. False if the event is not on this goroutine's stack. */
HOT bool move_onto_goroutine(struct raw_event *raw, const struct call_stack *stack)
{
    struct goroutine_prefix prefix = goroutine_prefix_take(&raw->payload);
    uint64_t used = prefix.stack_end - raw->stack_pointer;
    raw->stack_pointer = GOROUTINE_TOP - used;
    return stack->kind == STACK_GOROUTINE && prefix.g == stack->key &&
           used <= LARGEST_GOROUTINE_STACK;
}

HOT void walker_pass(struct walker *walker, const struct raw_event *raw)
{
    walker->record = raw->payload.data + raw->payload.size;
}

HOT bool walker_enter(struct walker *walker, const struct shortcut *shortcut,
                      const struct raw_event *raw, uint64_t time_ns, bool needs_look)
{
    struct frame *top = walker->top;
    uint64_t below = top->position - raw->stack_pointer;
    uint32_t flags = 0;
    if (UNLIKELY(below - 1 >= STACK_NEAR - 1)) {
        if (below || top->flags > PLAIN_FRAME_FLAGS)
            return false;
        flags = top->function != NO_FUNCTION ? FRAME_CHAINED : 0;
    }
    if (UNLIKELY(top >= walker->ledger->ceiling))
        return false;
    if (needs_look) {
        if (walk_joins_frame(walker->ledger->thread, top, raw->event)) {
            walker->ledger->surplus++;
            walker_pass(walker, raw);
            return true;
        }
        flags |= walk_look_at_entry(walker->ledger->thread, raw->event, raw->payload);
    }

    struct plain_call call = {shortcut->function, time_ns, time_ns - walker->now_ns, 0,
                              raw->payload};
    top[1].position = raw->stack_pointer;
    top[1].function = call.function;
    top[1].flags = flags;
    top[1].arguments_size = call.payload.size;
    top[1].entered_ns = time_ns;
    if (call.payload.size)
        top[1].arguments = call.payload.data;
    if (UNLIKELY(!walker->outlet.enter(walker->state, &call)))
        return false;
    walker->top++;
    walker->now_ns = time_ns;
    walker->ledger->enters++;
    walker_pass(walker, raw);
    return true;
}

/* Makes the payload the function's own result. False if the general path must do that. */
HOT bool walker_make_result(const struct walker *walker, const struct shortcut *shortcut,
                            uint32_t id, struct plain_call *call, enum gait gait)
{
    if (gait == GAIT_BARE)
        return true;
    if (LIKELY(call->function == shortcut->function)) {
        call->payload.size &= shortcut->size_mask;
        return true;
    }
    const struct recorder *recorder = walker->ledger->thread->recorder;
    const struct function_notes *notes = &recorder->functions.items[call->function];
    if (!notes->result_form) {
        call->payload.size = 0;
    } else if (UNLIKELY(notes->result_form != shortcut->result_form ||
                        notes->has_code_pointers[PAYLOAD_RESULT])) {
        if (gait != GAIT_CAREFUL || !recorder_can_keep(recorder))
            return false;
        size_t counted = call->payload.size;
        call->payload =
            walk_prepare_result(walker->ledger->thread, call->function, id, call->payload);
        walker->ledger->last -= GREATER(call->payload.size, counted) - counted;
        return (uintptr_t)walker->record + counted <= walker->ledger->last;
    }
    return true;
}

HOT bool walker_may_end_found(const struct walker *walker)
{
    const struct frame *top = walker->top;
    return top > walker->ledger->floor && top->flags <= PLAIN_FRAME_FLAGS &&
           top->stopped_before_ns == walker->ledger->thread->stack->stopped_ns;
}

/* The record's stack pointer is the innermost frame's position. */
HOT bool walker_leave(struct walker *walker, const struct shortcut *shortcut,
                      const struct raw_event *raw, uint64_t time_ns, enum gait gait)
{
    struct frame *top = walker->top;
    struct plain_call call = {top->function, time_ns, time_ns - walker->now_ns,
                              time_ns - top->entered_ns, raw->payload};
    bool is_found = top <= walker->ledger->found;
    if ((UNLIKELY(is_found) && (gait != GAIT_CAREFUL || !walker_may_end_found(walker))) ||
        UNLIKELY(!walker_make_result(walker, shortcut, raw->event, &call, gait)) ||
        UNLIKELY(!walker->outlet.leave(walker->state, &call)))
        return false;
    if (is_found)
        walker->ledger->found--;
    walker->top--;
    walker->now_ns = time_ns;
    if (LIKELY(!(top->flags & FRAME_CHAINED))) {
        walker_pass(walker, raw);
        return true;
    }
    /* The same record also ends the function that jumped to this one, and so counts again. */
    walker->ledger->surplus--;
    walker->ledger->last -= WALK_CALL_SIZE + raw->payload.size;
    return true;
}

HOT bool walker_take(struct walker *walker, enum gait gait)
{
    const struct walk_ledger *ledger = walker->ledger;
    struct raw_event raw =
        gait == GAIT_BARE ? raw_event_at_bare(walker->record) : raw_event_at(walker->record);
    uint64_t longest_gap_ns = gait == GAIT_BARE ? BRIEF_GAP_NS : ledger->longest_gap_ns;
    uint64_t time_ns = event_clock_span_ns(&ledger->clock, raw.ticks - ledger->clock.origin);
    if (UNLIKELY((uintptr_t)walker->record + raw.payload.size > ledger->last) ||
        UNLIKELY(raw.event >= ledger->shortcut_count) ||
        UNLIKELY(time_ns - walker->now_ns > longest_gap_ns))
        return false;

    const struct shortcut *shortcut = &ledger->shortcuts[raw.event];
    uint8_t kind = shortcut->kind;
    if (gait != GAIT_BARE && UNLIKELY(kind & SHORTCUT_ON_GOROUTINE)) {
        if (!move_onto_goroutine(&raw, ledger->thread->stack))
            return false;
        kind -= SHORTCUT_ON_GOROUTINE;
    }
    uint64_t position = walker->top->position;
    if (kind == SHORTCUT_ENTRY)
        return walker_enter(walker, shortcut, &raw, time_ns, false);
    if (UNLIKELY(kind != SHORTCUT_RETURN)) {
        if (UNLIKELY(kind != SHORTCUT_RETURN_SITE))
            return kind == SHORTCUT_ENTRY_WITH_LOOK && gait == GAIT_CAREFUL &&
                   walker_enter(walker, shortcut, &raw, time_ns, true);
        position += sizeof(uint64_t);
        if (position - raw.stack_pointer - 1 < STACK_NEAR - 1) {
            walker_pass(walker, &raw);
            return true;
        }
    }
    return LIKELY(position == raw.stack_pointer) &&
           walker_leave(walker, shortcut, &raw, time_ns, gait);
}

HOT void walker_stride(struct walker *walker)
{
    for (;;) {
        /* Each line is read once, and should not push out those of whoever shares our core. */
        __builtin_prefetch(walker->record + walker->outlet.read_ahead, 0, 0);
        if (record_is_bare(walker->record)) {
            if (UNLIKELY(!walker_take(walker, GAIT_BARE)))
                return;
        } else if (UNLIKELY(!walker_take(walker, GAIT_USUAL))) {
            return;
        }
    }
}

/* Hot path: a few nanoseconds an event. */
HOT void walk_run(struct walk *walk, struct outlet outlet, void *state)
{
    struct recorded_thread *thread = walk->thread;
    struct walk_ledger ledger;
    walk_open_ledger(walk, &ledger);
    struct walker walker = {
        &ledger, outlet, state, walk->records->data, call_stack_top(thread->stack), thread->now_ns};

    do
        walker_stride(&walker);
    while (walker_take(&walker, GAIT_CAREFUL));

    struct walk_balance balance =
        walk_close_ledger(walk, &ledger, walker.record, walker.top, walker.now_ns);
    outlet.end(state, &balance);
    for (struct frame *frame = balance.opened; frame < balance.opened_end; frame++)
        frame->stopped_before_ns = walk->thread->stack->stopped_ns;
}
