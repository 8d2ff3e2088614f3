#include "tracer/exports/tracks.h"

#include <inttypes.h>

void tracks_deinit(struct tracks *tracks)
{
    ARRAY_EACH(track, &tracks->by_slot) {
        free((*track)->name.bytes);
        free(*track);
    }
    ARRAY_FREE(&tracks->by_slot);
    ARRAY_FREE(&tracks->by_thread);
    ARRAY_FREE(&tracks->by_stack);
}

/* A nameless new track. It takes the memory of `old` if it can, so that the set stays bounded. */
static struct track *tracks_replace(struct tracks *tracks, struct track *old, int32_t pid,
                                    int32_t tid)
{
    struct track *track = old;
    if (!old || old->open_frames) {
        track = NEW(struct track);
        track->slot = tracks->by_slot.count;
        ARRAY_PUSH(&tracks->by_slot, track);
    }
    track->id = ++tracks->last_id;
    track->pid = pid;
    track->tid = tid;
    track->name.length = 0;
    track->idle_since_ns = 0;
    track->has_ended = false;
    text_string(&track->name);
    return track;
}

static struct track *tracks_of_thread(struct tracks *tracks, const struct event *event)
{
    struct track **track = TABLE_AT(&tracks->by_thread, event->thread);
    /* A thread that execs takes its leader's tid. */
    bool is_new = !*track || (*track)->has_ended || (*track)->tid != event->tid;
    if (is_new)
        *track = tracks_replace(tracks, *track, event->pid, event->tid);
    if (event->kind == EVENT_THREAD) {
        (*track)->name.length = 0;
        text_add_printable(&(*track)->name, (const char *)event->payload, event->payload_size);
    }
    if (is_new || event->kind == EVENT_THREAD)
        tracks->describe(tracks->context, *track);
    return *track;
}

static bool track_is_free(const struct track *track, const struct event *event)
{
    return track && track->pid == event->pid && !track->open_frames &&
           track->idle_since_ns <= event->time_ns;
}

/* For an outermost call. */
static struct track *tracks_choose(struct tracks *tracks, struct stack_tracks *stack,
                                   const struct event *event)
{
    struct track *thread = tracks_of_thread(tracks, event);
    if (!(event->flags & EVENT_ON_COROUTINE) && track_is_free(thread, event))
        return thread;
    if (!track_is_free(stack->own, event)) {
        stack->own = tracks_replace(tracks, stack->own, event->pid, 0);
        text_add_format(&stack->own->name, "coroutine %" PRIu64, ++tracks->coroutines);
        tracks->describe(tracks->context, stack->own);
    }
    return stack->own;
}

struct track_place tracks_follow_slowly(struct tracks *tracks, const struct event *event)
{
    struct stack_tracks *stack = &tracks->by_stack.items[event->stack];
    struct track *track = stack->open_on;
    if (event->kind == EVENT_ENTER) {
        stack->open_on = tracks_choose(tracks, stack, event);
        return (struct track_place){stack->open_on, stack->open_on->open_frames++};
    }
    if (event->kind == EVENT_EXIT) {
        stack->open_on = NULL;
        track->idle_since_ns = event->time_ns;
        return (struct track_place){track, --track->open_frames};
    }
    if (!track || event->kind == EVENT_THREAD || event->kind == EVENT_END)
        track = tracks_of_thread(tracks, event);
    if (event->kind == EVENT_END)
        track->has_ended = true;
    return (struct track_place){track, track->open_frames};
}
