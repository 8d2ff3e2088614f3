/*
 * Folding: a loop in the call tree is printed once, and its other rounds as one line with a count.
 *
 * Calls are alike if they are of one function, end the same way and make like calls; values do not
 * count. The tree prints every call, and this takes back the text of those that turn out to repeat,
 * so the text must not be flushed before `fold_settle`. All zeros but for the first three fields
 * is a fresh one.
 */
#pragma once

#include "base/text.h"
#include "tracer/stacks/event.h"

/* The rounds of a loop that were taken back. */
struct folded_run {
    /* How many calls make one round. */
    size_t period;
    uint64_t rounds, duration_ns;
    /* Of the last call in it. */
    uint32_t function, depth;
};

struct fold_call {
    uint64_t shape, duration_ns;
    /* Where its text begins. */
    size_t start;
};

/* An open frame. */
struct fold_level {
    size_t start;
    /* A hash of its callees' shapes. */
    uint64_t shape;
    /* In `calls`: its finished callees, and those of them that are in a run or could begin one. */
    size_t base, first;
    /* Its period is 0 if there is none. */
    struct folded_run run;
    /* Where the line for that run will go. */
    size_t run_start;
};

struct fold {
    struct text *text;
    /* Appends the line that stands for `run` to that text. */
    void (*describe)(void *context, const struct folded_run *run);
    void *context;
    /* The first stands for whatever frame was innermost at the last `fold_settle`. */
    ARRAY(struct fold_level) levels;
    ARRAY(struct fold_call) calls;
};

void fold_deinit(struct fold *fold);

/* Before the first line of a call, and after its last. Like calls have the same `identity`. */
void fold_enter(struct fold *fold);
void fold_exit(struct fold *fold, const struct event *exit, uint64_t identity);

/* Ends every run, before a flush or a line that is no call's. The text so far is then final. */
void fold_settle(struct fold *fold);
