#include "tracer/filters/tail.h"

#include "base/table.h"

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
    return (event->kind == EVENT_ENTER || event->kind == EVENT_INLINE) &&
           !(event->flags & (EVENT_INHERITED | EVENT_EARLIER));
}

static bool is_mark(const struct event *event)
{
    return event->kind == EVENT_SIGNAL || event->kind == EVENT_FORK || event->kind == EVENT_EXEC ||
           event->kind == EVENT_LOST;
}

static struct cut tail_find_cut(struct tail *tail)
{
    size_t marks = 0;
    bool is_sorted = true;
    tail->times.count = 0;
    ARRAY_EACH(event, &tail->queue.events) {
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

/* Puts a thread's name or a stack's open frames back in the queue, just ahead of `first`. */
static void tail_restore(struct tail *tail, struct tail_remnant *remnant, const struct event *first)
{
    if (remnant->kept_by == tail->trims)
        return;
    remnant->kept_by = tail->trims;
    struct batch batch = held_events_batch(&remnant->events);
    for (size_t i = 0; i < batch.count; i++) {
        struct event *event = held_events_push(&tail->spare, &batch.items[i]);
        if (event->kind == EVENT_ENTER)
            event->flags |= EVENT_INHERITED | EVENT_EARLIER;
        /* A coroutine's frames may have begun on a thread that is gone. */
        event->thread = first->thread;
        event->pid = first->pid;
        event->tid = first->tid;
    }
    held_events_clear(&remnant->events);
}

static void tail_sort_call(struct tail *tail, struct cut *cut, const struct event *event)
{
    struct tail_remnant *stack = TABLE_AT(&tail->stacks, event->stack);
    if (is_in_tail(tail, cut, event) || stack->kept_by == tail->trims) {
        tail_restore(tail, TABLE_AT(&tail->threads, event->thread), event);
        tail_restore(tail, stack, event);
        held_events_push(&tail->spare, event);
        /* The next user of this stack's index must earn its own place. */
        if (event->kind == EVENT_EXIT && event->depth == 0)
            stack->kept_by = 0;
    } else if (event->kind == EVENT_ENTER) {
        held_events_push(&stack->events, event);
    } else if (event->kind == EVENT_EXIT) {
        held_events_pop(&stack->events);
    }
}

static void tail_sort_mark(struct tail *tail, struct cut *cut, const struct event *event)
{
    struct tail_remnant *thread = TABLE_AT(&tail->threads, event->thread);
    if (is_mark(event) && cut->surplus_marks) {
        cut->surplus_marks--;
    } else if (thread->kept_by == tail->trims) {
        held_events_push(&tail->spare, event);
    } else if (event->kind == EVENT_THREAD) {
        held_events_clear(&thread->events);
        held_events_push(&thread->events, event);
    }
    if (event->kind == EVENT_END)
        thread->kept_by = 0;
}

static void tail_trim(struct tail *tail)
{
    struct cut cut = tail_find_cut(tail);
    struct batch batch = held_events_batch(&tail->queue);
    tail->trims++;
    for (const struct event *event = batch.items; batch.count--; event++) {
        if (event->kind == EVENT_ENTER || event->kind == EVENT_EXIT || event->kind == EVENT_INLINE)
            tail_sort_call(tail, &cut, event);
        else
            tail_sort_mark(tail, &cut, event);
    }
    struct held_events trimmed = tail->spare;
    tail->spare = tail->queue;
    tail->queue = trimmed;
    held_events_clear(&tail->spare);
    tail->trim_at = trimmed.events.count * 3 / 2;
}

/* Keeps only what a trim would keep of these events, at a third of the cost. */
static void tail_pass(struct tail *tail, struct batch batch)
{
    tail->trims++;
    for (const struct event *event = batch.items; batch.count--; event++) {
        if (is_call(event)) {
            tail->calls_to_pass--;
            tail->passed_ns = GREATER(tail->passed_ns, event->time_ns);
        }
        if (event->kind == EVENT_ENTER)
            held_events_push(&TABLE_AT(&tail->stacks, event->stack)->events, event);
        else if (event->kind == EVENT_EXIT)
            held_events_pop(&tail->stacks.items[event->stack].events);
        else
            tail_sort_mark(tail, &(struct cut){0}, event);
    }
}

void tail_take(struct tail *tail, struct batch batch)
{
    if (tail->calls_to_pass >= batch.count) {
        tail_pass(tail, batch);
        return;
    }
    tail->calls_to_pass = 0;
    for (size_t i = 0; i < batch.count; i++) {
        held_events_push(&tail->queue, &batch.items[i]);
        if (tail->queue.events.count >= tail->trim_at + LEAST_GROWTH)
            tail_trim(tail);
    }
}

struct batch tail_finish(struct tail *tail)
{
    tail_trim(tail);
    return held_events_batch(&tail->queue);
}

static void remnants_deinit(struct tail_remnants *remnants)
{
    ARRAY_EACH(remnant, remnants)
        held_events_deinit(&remnant->events);
    ARRAY_FREE(remnants);
}

void tail_deinit(struct tail *tail)
{
    held_events_deinit(&tail->queue);
    held_events_deinit(&tail->spare);
    remnants_deinit(&tail->stacks);
    remnants_deinit(&tail->threads);
    ARRAY_FREE(&tail->times);
    *tail = (struct tail){.calls = tail->calls};
}
