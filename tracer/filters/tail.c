#include "tracer/filters/tail.h"

#include "base/table.h"
#include "tracer/filters/event_kinds.h"

/* Signals can arrive for ever with no call between them, so only the newest are kept. */
enum {
    MOST_MARKS = 4096,
    LEAST_GROWTH = 2048
};

/* Where one trim cuts. */
struct cut {
    /* Calls that began at `tail->start_ns` and still fall before the tail. */
    size_t ties;
    size_t surplus_marks;
};

static bool is_call(const struct event *event)
{
    return event_begins_call(event) && !(event->flags & (EVENT_INHERITED | EVENT_EARLIER));
}

static bool is_mark(const struct event *event)
{
    return event_is_mark(event) && !event_concerns_thread(event);
}

static struct cut tail_find_cut(struct tail *tail)
{
    size_t marks = 0;
    bool is_sorted = true;
    tail->times.count = 0;
    ARRAY_EACH(stored, &tail->queue) {
        const struct event *event = &(*stored)->event;
        marks += is_mark(event);
        if (is_call(event)) {
            is_sorted &= !tail->times.count || ARRAY_LAST(&tail->times) <= event->time_ns;
            ARRAY_PUSH(&tail->times, event->time_ns);
        }
    }
    struct cut cut = {.surplus_marks = marks - LESSER(marks, tail->calls + MOST_MARKS)};
    tail->is_full = tail->times.count >= tail->calls;
    if (!tail->is_full)
        return cut;
    if (!is_sorted)
        ARRAY_SORT(&tail->times, array_compare_keys);
    size_t first = tail->times.count - tail->calls;
    tail->start_ns = tail->times.items[first];
    while (cut.ties < first && tail->times.items[first - cut.ties - 1] == tail->start_ns)
        cut.ties++;
    return cut;
}

static bool is_in_tail(const struct tail *tail, struct cut *cut, const struct event *event)
{
    if (!is_call(event) || event->time_ns < tail->start_ns)
        return false;
    if (event->time_ns > tail->start_ns || !cut->ties)
        return true;
    cut->ties--;
    return false;
}

/* Puts a thread's name or a stack's open frames back in the queue, in the thread of `first`. */
static void tail_requeue(struct tail *tail, struct tail_remnant *remnant, const struct event *first)
{
    for (frames_reverse(&remnant->events); remnant->events;) {
        struct stored_event *stored = frames_unlink(&remnant->events);
        if (stored->event.kind == EVENT_ENTER)
            stored->event.flags |= EVENT_INHERITED | EVENT_EARLIER;
        event_move_to_thread_of(&stored->event, first);
        ARRAY_PUSH(&tail->spare, stored);
    }
}

static void tail_restore(struct tail *tail, struct tail_remnant *remnant, const struct event *first)
{
    if (remnant->kept_by != tail->trims)
        tail_requeue(tail, remnant, first);
    remnant->kept_by = tail->trims;
}

/* Keeps what the tail may need of an event that lies before it. */
static void tail_pass_over(struct tail *tail, struct stored_event *stored)
{
    const struct event *event = &stored->event;
    if (event->kind == EVENT_ENTER) {
        frames_link(&TABLE_AT(&tail->stacks, event->stack)->events, stored);
    } else if (event->kind == EVENT_THREAD) {
        struct stored_event **name = &TABLE_AT(&tail->threads, event->thread)->events;
        if (*name)
            frames_pop(&tail->store, name);
        frames_link(name, stored);
    } else {
        if (event->kind == EVENT_EXIT)
            frames_pop(&tail->store, &tail->stacks.items[event->stack].events);
        event_store_remove(&tail->store, stored);
    }
}

static bool tail_keeps_call(struct tail *tail, struct cut *cut, const struct event *event)
{
    struct tail_remnant *stack = TABLE_AT(&tail->stacks, event->stack);
    if (!is_in_tail(tail, cut, event) && stack->kept_by != tail->trims)
        return false;
    tail_restore(tail, TABLE_AT(&tail->threads, event->thread), event);
    tail_restore(tail, stack, event);
    /* The next user of this stack's index must earn its own place. */
    if (event->kind == EVENT_EXIT && event->depth == 0)
        stack->kept_by = 0;
    return true;
}

static bool tail_keeps_other(struct tail *tail, struct cut *cut, const struct event *event)
{
    struct tail_remnant *thread = TABLE_AT(&tail->threads, event->thread);
    bool is_surplus = is_mark(event) && cut->surplus_marks;
    bool is_kept = !is_surplus && thread->kept_by == tail->trims;
    cut->surplus_marks -= is_surplus;
    if (event->kind == EVENT_END)
        thread->kept_by = 0;
    return is_kept;
}

/*
 * Where a thread or a stack ends in the queue, what is left under its index is a later user's. That
 * must stay behind it, or the next trim would take it for the earlier one's.
 */
static void tail_requeue_successors(struct tail *tail)
{
    for (size_t index = 0, count = tail->spare.count; index < count; index++) {
        const struct event *event = &tail->spare.items[index]->event;
        struct tail_remnant *remnant = NULL;
        if (event->kind == EVENT_END)
            remnant = &tail->threads.items[event->thread];
        else if (event->kind == EVENT_EXIT && event->depth == 0)
            remnant = &tail->stacks.items[event->stack];
        if (remnant && remnant->events)
            tail_requeue(tail, remnant, &remnant->events->event);
    }
}

static void tail_trim(struct tail *tail, bool is_last)
{
    struct cut cut = tail_find_cut(tail);
    tail->trims++;
    ARRAY_EACH(stored, &tail->queue) {
        const struct event *event = &(*stored)->event;
        bool is_of_call = event_begins_call(event) || event->kind == EVENT_EXIT;
        if (is_of_call ? tail_keeps_call(tail, &cut, event) : tail_keeps_other(tail, &cut, event))
            ARRAY_PUSH(&tail->spare, *stored);
        else
            tail_pass_over(tail, *stored);
    }
    if (!is_last)
        tail_requeue_successors(tail);
    struct tail_queue trimmed = tail->spare;
    tail->spare = tail->queue;
    tail->spare.count = 0;
    tail->queue = trimmed;
    tail->trim_at = trimmed.count * 3 / 2;
}

/* Keeps only what a trim would keep of these events, at a third of the cost. */
static void tail_pass(struct tail *tail, struct batch batch)
{
    ARRAY_EACH(event, &batch) {
        if (is_call(event)) {
            tail->calls_to_pass--;
            tail->passed_ns = GREATER(tail->passed_ns, event->time_ns);
        }
        if (event->kind == EVENT_EXIT)
            frames_pop(&tail->store, &tail->stacks.items[event->stack].events);
        else
            tail_pass_over(tail, event_store_add(&tail->store, event));
    }
}

void tail_take(struct tail *tail, struct batch batch)
{
    if (tail->calls_to_pass >= batch.count) {
        tail_pass(tail, batch);
        return;
    }
    tail->calls_to_pass = 0;
    ARRAY_EACH(event, &batch) {
        ARRAY_PUSH(&tail->queue, event_store_add(&tail->store, event));
        if (tail->queue.count >= tail->trim_at + LEAST_GROWTH)
            tail_trim(tail, false);
    }
}

static void tail_finish(struct tail *tail)
{
    tail_trim(tail, true);
    ARRAY_FREE(&tail->spare);
    ARRAY_EACH(stored, &tail->queue) {
        const struct event *event = &(*stored)->event;
        uint32_t *level = &TABLE_AT(&tail->stacks, event->stack)->level;
        bool begins = event_begins_call(event) && !(event->flags & EVENT_EARLIER);
        if (begins && (!*level || event->depth < *level))
            *level = event->depth + 1;
    }
}

struct batch tail_next(struct tail *tail)
{
    if (!tail->given)
        tail_finish(tail);
    size_t count = LESSER(tail->queue.count - tail->given, TAIL_BATCH_EVENTS);
    for (size_t i = 0; i < count; i++)
        tail->batch[i] = tail->queue.items[tail->given++]->event;
    return (struct batch){tail->batch, count};
}

void tail_deinit(struct tail *tail)
{
    event_store_deinit(&tail->store);
    ARRAY_FREE(&tail->queue);
    ARRAY_FREE(&tail->spare);
    ARRAY_FREE(&tail->stacks);
    ARRAY_FREE(&tail->threads);
    ARRAY_FREE(&tail->times);
    *tail = (struct tail){.calls = tail->calls};
}
