#include "tracer/diff/threads.h"

#include "base/hash.h"

/* Past this many, which bounds the memory, a coroutine's calls count as its thread's. */
enum {
    MOST_COROUTINES = 1 << 18
};

void thread_numbers_deinit(struct thread_numbers *numbers)
{
    ARRAY_FREE(&numbers->by_thread);
    ARRAY_FREE(&numbers->by_coroutine);
}

size_t thread_number_of(struct thread_numbers *numbers, const struct event *event)
{
    size_t *slot = TABLE_AT(&numbers->by_thread, event->thread);
    bool is_last = event->kind == EVENT_END;
    if (event->flags & EVENT_ON_COROUTINE && event->kind != EVENT_THREAD && !is_last) {
        size_t *own = TABLE_AT(&numbers->by_coroutine, event->stack);
        bool begins = event->kind == EVENT_ENTER && !event->depth;
        if (*own || (begins && numbers->count < MOST_COROUTINES)) {
            slot = own;
            is_last = event->kind == EVENT_EXIT && !event->depth;
        }
    }
    size_t number = *slot ? *slot - 1 : numbers->count++;
    *slot = is_last ? 0 : number + 1;
    return number;
}

void run_threads_deinit(struct run_threads *threads)
{
    thread_numbers_deinit(&threads->numbers);
    ARRAY_FREE(&threads->summaries);
}

void run_threads_take(struct run_threads *threads, struct likeness *likeness,
                      struct reading *reading, struct batch batch)
{
    for (const struct event *event = batch.items; batch.count--; event++) {
        struct thread_summary *thread =
            TABLE_AT(&threads->summaries, thread_number_of(&threads->numbers, event));
        if (!event_is_step(event))
            continue;
        uint64_t shape = likeness_of_shape(reading, event);
        uint64_t values = likeness->has_values ? likeness_of_values(likeness, reading, event) : 0;
        thread->hashes[SAME_SHAPE] = hash_mix(thread->hashes[SAME_SHAPE], shape);
        thread->hashes[SAME_STEPS] = hash_mix(thread->hashes[SAME_STEPS], shape + values);
        if (!thread->start && (event->kind == EVENT_ENTER || event->kind == EVENT_INLINE)) {
            thread->start = reading_label(reading, event);
            thread->tid = event->tid;
            thread->is_coroutine = event->flags & EVENT_ON_COROUTINE;
            thread->hashes[SAME_START] = shape;
        }
    }
}

static bool is_single(const struct thread_summary *thread)
{
    return thread->start && !thread->partner;
}

static void run_threads_pair_by(struct run_threads threads[static SIDES],
                                enum resemblance resemblance)
{
    struct map earliest = {0};
    for (size_t i = threads[SIDE_NEW].summaries.count; i--;) {
        struct thread_summary *newer = &threads[SIDE_NEW].summaries.items[i];
        if (!is_single(newer))
            continue;
        newer->next = map_remove(&earliest, newer->hashes[resemblance]);
        map_put(&earliest, newer->hashes[resemblance], newer);
    }
    ARRAY_EACH(older, &threads[SIDE_OLD].summaries) {
        struct thread_summary *newer =
            is_single(older) ? map_remove(&earliest, older->hashes[resemblance]) : NULL;
        if (!newer)
            continue;
        if (newer->next)
            map_put(&earliest, newer->hashes[resemblance], newer->next);
        older->partner = newer;
        newer->partner = older;
        older->resemblance = newer->resemblance = resemblance;
    }
    map_deinit(&earliest);
}

void run_threads_pair(struct run_threads threads[static SIDES])
{
    for (enum resemblance resemblance = SAME_STEPS; resemblance < RESEMBLANCES; resemblance++)
        run_threads_pair_by(threads, resemblance);
}
