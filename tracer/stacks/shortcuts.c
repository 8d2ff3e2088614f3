/* What the hot loop may do with each event id, and the outlet that makes events. */
#include "tracer/stacks/walker.h"

static struct shortcut shortcut_for(struct recorder *recorder, struct event_role role)
{
    bool is_entry = role.role == ROLE_ENTRY || role.role == ROLE_PIECE_ENTRY;
    struct function_notes notes = {0};
    if (role.function != NO_FUNCTION)
        notes = *recorder_use_function(recorder, role.function);
    struct shortcut shortcut = {
        .result_form = description_result_form(role_description(recorder, &role)),
        .function = role.function,
        .size_mask = notes.result_form ? UINT16_MAX : 0,
        .kind = SHORTCUT_NONE,
    };

    if (role.role == ROLE_RETURN_SITE)
        shortcut.kind = SHORTCUT_RETURN_SITE;
    else if (role.function != NO_FUNCTION && role.role == ROLE_RETURN)
        shortcut.kind = SHORTCUT_RETURN;
    else if (role.function != NO_FUNCTION && is_entry)
        shortcut.kind = notes.has_code_pointers[PAYLOAD_ARGUMENTS] || role.role == ROLE_PIECE_ENTRY
                            ? SHORTCUT_ENTRY_WITH_LOOK
                            : SHORTCUT_ENTRY;
    if (role.on_goroutine)
        shortcut.kind |= SHORTCUT_ON_GOROUTINE;
    if (!is_entry && notes.result_form &&
        (notes.result_form != shortcut.result_form || notes.has_code_pointers[PAYLOAD_RESULT]))
        shortcut.function = NO_FUNCTION;
    return shortcut;
}

void recorder_prepare_shortcut(struct recorder *recorder, uint32_t event)
{
    while (recorder->shortcuts.count <= event)
        ARRAY_PUSH(&recorder->shortcuts, (struct shortcut){0});
    /* The role is copied, since completing a function may add roles, and so move them. */
    if (recorder->shortcuts.items[event].kind == SHORTCUT_UNSEEN)
        recorder->shortcuts.items[event] =
            shortcut_for(recorder, recorder->catalog->roles.items[event]);
}

struct batch_filler {
    struct recorder *recorder;
    struct event *event;
    const struct event *end;
    uint32_t depth;
    /* It is never changed: copying a struct that was just written to would stall. */
    const struct event *model;
};

HOT struct event *filler_add(struct batch_filler *filler, const struct plain_call *call)
{
    struct event *event = filler->event++;
    *event = *filler->model;
    event->time_ns = call->time_ns;
    event->payload = call->payload.data;
    event->payload_size = call->payload.size;
    event->function = call->function;
    return event;
}

HOT bool filler_enter(void *state, const struct plain_call *call)
{
    struct batch_filler *filler = state;
    if (UNLIKELY(filler->event == filler->end))
        return false;
    filler_add(filler, call)->depth = filler->depth++;
    return true;
}

HOT bool filler_leave(void *state, const struct plain_call *call)
{
    struct batch_filler *filler = state;
    if (UNLIKELY(filler->event == filler->end))
        return false;
    struct event *event = filler_add(filler, call);
    event->kind = EVENT_EXIT;
    event->how = HOW_RETURN;
    event->duration_ns = call->duration_ns;
    event->depth = --filler->depth;
    return true;
}

HOT void filler_end(void *state, const struct walk_balance *balance)
{
    (void)balance;
    struct batch_filler *filler = state;
    filler->recorder->event_count = filler->event - filler->recorder->events;
}

static bool thread_may_walk(const struct recorded_thread *thread, struct bytes records)
{
    return records.size >= 2 * (size_t)RECORD_PAYLOAD && thread->whereabouts == WHEREABOUTS_KNOWN &&
           !thread->is_signalled && !thread->recorder->by_trap;
}

static bool recorder_offer_walk(struct recorder *recorder, struct walk *walk)
{
    if (!recorder->sink->take_walk)
        return false;
    recorder_flush(recorder);
    return recorder->sink->take_walk(recorder->sink, walk);
}

bool thread_walk_in_ring(struct recorded_thread *thread, struct bytes *records)
{
    struct walk walk = {thread, records, LONGEST_PLAIN_GAP_NS, thread_event(thread, EVENT_ENTER)};
    return thread_may_walk(thread, *records) && recorder_offer_walk(thread->recorder, &walk);
}

UNHOISTED void thread_take_shortcuts(struct recorded_thread *thread, struct bytes *records,
                                     uint64_t longest_gap_ns)
{
    if (!thread_may_walk(thread, *records))
        return;
    struct recorder *recorder = thread->recorder;
    struct walk walk = {thread, records, longest_gap_ns, thread_event(thread, EVENT_ENTER)};
    if (recorder_offer_walk(recorder, &walk))
        return;

    struct batch_filler filler = {recorder, recorder->events + recorder->event_count,
                                  recorder->events + BATCH_EVENTS, walk.model.depth, &walk.model};
    ptrdiff_t read_ahead = recorder->next_stage ?: READ_AHEAD;
    walk_run(&walk, (struct outlet){filler_enter, filler_leave, filler_end, read_ahead}, &filler);
}
