/*
 * A stopped thread's frames as the source has them: inlined calls and tail calls have one each.
 *
 * The stack is unwound, and debug information read, only as far as frames are asked for. A
 * backtrace is true until its thread runs or is changed.
 */
#pragma once

#include "symbols/scopes.h"
#include "tracer/inspection/places.h"
#include "tracer/probes/frames.h"

enum {
    BACKTRACE_MOST_FRAMES = 1 << 20
};

enum frame_kind {
    FRAME_REAL,
    /* It shares its `state` with the next frame. */
    FRAME_INLINED,
    /* It has jumped to the frame before it, and left nothing on the stack. */
    FRAME_TAIL_CALL,
    /* The kernel's, between a signal handler and what it interrupted. */
    FRAME_SIGNAL,
};

struct frame {
    size_t level;
    enum frame_kind kind;
    struct stack_frame state;
    /* Its registers are the thread's own. */
    bool is_live;

    /* These are all zeros where they are not known. */
    struct loaded_module loaded;
    const struct function *function;
    const struct scope *scope;
    struct source_place place;
    bool is_at_line_start;
};

/* Set the first fields, which are borrowed, and leave the rest zero. */
struct backtrace {
    const struct task *task;
    const struct loaded_modules *modules;
    struct unwinder *unwinder;
    /* The scope of frame 0, if the calls inlined into it are not to be shown as begun; or NULL. */
    const struct scope *innermost;

    struct stack_frames states;
    size_t states_limit, states_taken;
    ARRAY(struct frame) frames;
    /* No frame before this one is that of `main`. */
    size_t first_unchecked;
};

/* It may be used again, and then looks at the thread afresh. */
void backtrace_deinit(struct backtrace *backtrace);

/* False if there are not so many. As in gdb, they end with `main`. */
bool backtrace_frame(struct backtrace *backtrace, size_t level, struct frame *frame);

/* The first frame that does not share the state of `frame`. This does go past `main`. */
bool backtrace_caller(struct backtrace *backtrace, const struct frame *frame, struct frame *caller);

/* The frame that its function returns to: past tail calls, and past the kernel's signal frame. */
bool backtrace_return(struct backtrace *backtrace, const struct frame *frame, struct frame *caller);

/* The file address at which its variables are looked up. */
static inline uint64_t frame_file_address(const struct frame *frame)
{
    return stack_frame_lookup_address(&frame->state) - frame->loaded.bias;
}

/* Each may be empty. */
struct variables frame_parameters(const struct frame *frame);
struct variables frame_locals(const struct frame *frame);
