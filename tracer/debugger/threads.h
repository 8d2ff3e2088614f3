/*
 * Threads as the user knows them: by number, with one of them current and one of its frames
 * selected.
 */
#pragma once

#include "tracer/inspection/backtrace.h"

struct debugger;

struct numbered_thread {
    struct task *task;
    unsigned number;
    /* It has stopped at least once, and the user has been told of it. */
    bool is_met;
    /* Which setting of the watchpoints its debug registers have. */
    uint64_t watch_generation;
    /* The signals that it has stopped for, and that have yet to reach the program. */
    uint64_t reported_signals;

    /* These two hold until it moves: as in `struct backtrace`; and `$ret`, if it has a type. */
    const struct scope *innermost;
    struct variable result;
};

struct threads {
    /* By number, and by task. */
    ARRAY(struct numbered_thread *) all;
    struct map index;
    unsigned last_number;

    /* NULL only if there is no process. */
    struct numbered_thread *current;
    /* The one that was current at the last stop, or that the user chose since. */
    unsigned announced_number;
    /* Of the current thread, if it has a task. */
    struct backtrace backtrace;
    size_t level;
};

void threads_clear(struct debugger *debugger);

/* Numbers the task if it is new. NULL for one of another process. */
struct numbered_thread *threads_meet(struct debugger *debugger, struct task *task);
void threads_remove(struct debugger *debugger, const struct task *task);

/* Once the program has stopped: numbers every thread, and sees to it that one is current. */
void threads_take_stock(struct debugger *debugger);

/* Selects its innermost frame. */
void threads_switch(struct debugger *debugger, struct numbered_thread *thread);

/* Whatever was known of the stack may have changed. */
void threads_forget_frames(struct debugger *debugger);

/* Of the current thread. */
struct backtrace *threads_backtrace(struct debugger *debugger);
MUST_CHECK bool threads_selected_frame(struct debugger *debugger, struct frame *frame,
                                       struct error *error);

struct thread_label {
    /* `Thread 0x7ffff7d8a6c0 (LWP 1234)`, or `process 1234` if it has always been alone. */
    char id[64];
    char name[THREAD_NAME_SIZE];
};

struct thread_label thread_label(const struct debugger *debugger,
                                 const struct numbered_thread *thread);
