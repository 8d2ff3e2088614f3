/*
 * Which thread of one run is which of the other.
 *
 * Threads start and are scheduled in any order, so they are paired by what they did: first those
 * that are alike, then those that differ only in values, then those that began in the same
 * function, and the rest in order of appearance. A coroutine counts as a thread, from its
 * outermost call to the end of that call, whichever threads run it.
 */
#pragma once

#include "tracer/diff/likeness.h"

enum resemblance {
    SAME_STEPS,
    SAME_SHAPE,
    SAME_START,
    ANY_THREAD,
    RESEMBLANCES
};

struct thread_summary {
    /* Threads that resemble each other in one way have the same hash there. */
    uint64_t hashes[RESEMBLANCES];
    /* Its first call. NULL if it made none, and then it is not compared. */
    const struct label *start;
    int32_t tid;
    bool is_coroutine;
    /* Once it is paired. */
    const struct thread_summary *partner;
    enum resemblance resemblance;
    /* Private: the next unpaired thread with the same hash. */
    struct thread_summary *next;
};

/* A stream's threads, numbered in order of appearance. All zeros has seen none. */
struct thread_numbers {
    /* By the indexes of events, which are used again: 1 + the number, or 0. */
    ARRAY(size_t) by_thread, by_coroutine;
    size_t count;
};

void thread_numbers_deinit(struct thread_numbers *numbers);

/* Give it every event of the stream. */
size_t thread_number_of(struct thread_numbers *numbers, const struct event *event);

/* All zeros is an empty one. */
struct run_threads {
    struct thread_numbers numbers;
    /* By number. */
    ARRAY(struct thread_summary) summaries;
};

void run_threads_deinit(struct run_threads *threads);
void run_threads_take(struct run_threads *threads, struct likeness *likeness,
                      struct reading *reading, struct batch batch);
void run_threads_pair(struct run_threads threads[static SIDES]);
