/*
 * Call stacks: the open calls on one machine stack, which is a thread's own or a coroutine's.
 *
 * A frame's position is the address of its return address. Positions never rise towards the top,
 * except where a signal handler moved to an alternate stack; a chain of tail calls shares one.
 * A floor lies under the first frame, so that there is always a top.
 */
#pragma once

#include "base/array.h"
#include "tracer/stacks/event.h"

#include <stdbool.h>

/* So far below the innermost frame, a position is on the same stack for certain. */
enum {
    STACK_NEAR = 4096
};

enum frame_flag {
    /* It was reached by a tail call, and ends with the frame under it. */
    FRAME_CHAINED = 1,
    /* It has moved on into its function's `.part` piece, or began there. */
    FRAME_IN_PIECE = 2,
    /* A signal handler on an alternate stack. */
    FRAME_DETOUR = 4,
    /* It was the innermost when unwinding began, and may be gone. */
    FRAME_DOUBTFUL = 8,
    /* It may have returned unseen. */
    FRAME_UNWATCHED = 16,
    /* Events were lost while it was open, and so while every frame under it was. */
    FRAME_AFTER_GAP = 32,
};

struct frame {
    uint64_t position;
    uint32_t function;
    uint16_t flags;
    uint16_t arguments_size;
    uint64_t entered_ns;
    union {
        /* The stack's `stopped_ns` at that time. */
        uint64_t stopped_before_ns;
        /* In its place until the walk that opened the frame ends. Unset if their size is 0. */
        const uint8_t *arguments;
    };
};

static inline bool frame_may_be_gone(const struct frame *frame)
{
    return frame->flags & (FRAME_DOUBTFUL | FRAME_UNWATCHED);
}

enum stack_kind {
    STACK_HOME,      /* a thread's own */
    STACK_COROUTINE, /* known by where it lies */
    STACK_GOROUTINE, /* known by its `g`; positions count from its upper end, since it moves */
};

struct call_stack {
    /* The floor has NO_FUNCTION, and lies near where the stack was last seen empty. */
    ARRAY(struct frame) frames;
    uint64_t stopped_ns;
    uint32_t index;
    enum stack_kind kind;
    /* A coroutine's outermost position, or a goroutine's `g`. */
    uint64_t key;
    /* Where a mark last saw the thread about to leave it, or 0. */
    uint64_t parked_at;
    uint64_t left_ns;
    size_t detours;
    /* The thread that is on it now, or NULL. */
    struct recorded_thread *runner;
};

/* Every stack of a recording. It hands out their indexes, and bounds their memory. */
struct stack_store {
    ARRAY(struct call_stack *) all, unused;
    size_t frame_capacity;
};

void stack_store_deinit(struct stack_store *store);

/* NULL past the limits of event.h, which never refuse a STACK_HOME. */
struct call_stack *stack_store_take(struct stack_store *store, enum stack_kind kind);
void stack_store_give_back(struct stack_store *store, struct call_stack *stack);

/* Makes room for one more frame; false past the limits. */
bool stack_store_make_room(struct stack_store *store, struct call_stack *stack);

static inline struct frame *call_stack_top(const struct call_stack *stack)
{
    return &ARRAY_LAST(&stack->frames);
}

static inline size_t call_stack_depth(const struct call_stack *stack)
{
    return stack->frames.count - 1;
}

/* Sets or clears a flag of the innermost frame, and of those that reached it by tail calls. */
void call_stack_flag_chain(struct call_stack *stack, enum frame_flag flag, bool is_set);

/* Whether `position` lies between its ends, or at most `below` and `above` beyond them. */
bool call_stack_spans(const struct call_stack *stack, uint64_t position, uint64_t below,
                      uint64_t above);

bool call_stack_has_frame_at(const struct call_stack *stack, uint64_t position);

/* The depth to which the stack falls if the thread, being at `position`, has left a handler. */
size_t call_stack_depth_outside_detours(const struct call_stack *stack, uint64_t position);
