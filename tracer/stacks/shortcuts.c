/*
 * The hot loop: a call just under the innermost frame, and that frame's return.
 *
 * It gives the events that the general path would
 * (test: any_raw_events_give_paired_calls_and_the_same_by_both_paths).
 */
#include "tracer/events/raw_event.h"
#include "tracer/stacks/recording.h"
#include "tracer/values/payloads.h"

static enum shortcut_kind shortcut_for(struct recorder *recorder, const struct event_role *role)
{
    if (role->function == NO_FUNCTION)
        return role->role == ROLE_RETURN_SITE ? SHORTCUT_RETURN_SITE : SHORTCUT_NONE;

    const struct function_notes *notes = recorder_use_function(recorder, role->function);
    if (role->role == ROLE_ENTRY)
        return notes->has_code_pointers[PAYLOAD_ARGUMENTS] ? SHORTCUT_NONE : SHORTCUT_ENTRY;
    if (role->role == ROLE_RETURN)
        return SHORTCUT_RETURN;
    return role->role == ROLE_RETURN_SITE ? SHORTCUT_RETURN_SITE : SHORTCUT_NONE;
}

void recorder_prepare_shortcut(struct recorder *recorder, uint32_t event)
{
    while (recorder->shortcuts.count <= event)
        ARRAY_PUSH(&recorder->shortcuts, (struct shortcut){0});
    struct shortcut *shortcut = &recorder->shortcuts.items[event];
    if (shortcut->kind != SHORTCUT_UNSEEN)
        return;

    /* Completing a function may add roles, and so move them. */
    struct event_role role = recorder->catalog->roles.items[event];
    shortcut->kind = shortcut_for(recorder, &role);
    shortcut->function = role.function;
    shortcut->on_goroutine = role.on_goroutine;
    shortcut->result_form = description_result_form(role_description(recorder, &role));
}

/* Makes the stack pointer a position. False if the event is not on this goroutine's stack. */
static inline bool move_onto_goroutine(struct raw_event *raw, uint64_t g)
{
    struct goroutine_prefix prefix = goroutine_prefix_take(&raw->payload);
    uint64_t used = prefix.stack_end - raw->stack_pointer;
    raw->stack_pointer = GOROUTINE_TOP - used;
    return prefix.g == g && used <= LARGEST_GOROUTINE_STACK;
}

/* Both halves of the byte at once, which spares reading it. */
static inline void event_set_kind(struct event *event, enum event_kind kind)
{
    event->kind = kind;
    event->how = HOW_RETURN;
}

/*
 * Hot path: a few nanoseconds an event. Each field of an event is stored once, from a register:
 * copying a struct that was built on the stack stalls on store forwarding, at five times the cost.
 */
__attribute__((always_inline)) static inline void
take_shortcuts(struct recorded_thread *thread, struct bytes *records, bool on_goroutine)
{
    struct recorder *recorder = thread->recorder;
    struct call_stack *stack = thread->stack;
    const uint32_t stack_index = stack->index, thread_index = thread->index;
    const uint32_t image = thread->process->image;
    const int32_t pid = thread->pid, tid = thread->tid;
    const bool is_coroutine = stack->kind != STACK_HOME;
    const size_t deepest = LESSER(stack->frames.capacity - 1, DEEPEST_TAIL_CALL);

    struct event *event = recorder->events + recorder->event_count;
    struct frame *top = call_stack_top(stack);
    size_t depth = call_stack_depth(stack), repeats = 0;
    uint64_t now = thread->now_ns;
    struct bytes rest = *records, after = rest;
    struct raw_event raw;

    for (; event < recorder->events + BATCH_EVENTS && raw_event_take(&after, &raw); rest = after) {
        if (UNLIKELY(raw.event >= recorder->shortcuts.count))
            break;
        struct shortcut shortcut = recorder->shortcuts.items[raw.event];
        if (UNLIKELY(shortcut.on_goroutine != on_goroutine) ||
            (on_goroutine && !move_onto_goroutine(&raw, stack->key)))
            break;
        uint64_t below = top->position - raw.stack_pointer;
        uint64_t time = GREATER(event_clock_ns(&recorder->clock, raw.ticks), now);

        if (shortcut.kind == SHORTCUT_ENTRY) {
            if (UNLIKELY(below >= STACK_NEAR || depth >= deepest ||
                         (top->flags > FRAME_CHAINED && !below)))
                break;
            uint32_t flags = !below && depth ? FRAME_CHAINED : 0;
            *++top = (struct frame){raw.stack_pointer, shortcut.function, flags, time,
                                    stack->stopped_ns};
            event->duration_ns = event->stopped_ns = 0;
            event->depth = depth++;
            event_set_kind(event, EVENT_ENTER);
        } else {
            if (shortcut.kind == SHORTCUT_RETURN_SITE) {
                below += sizeof(uint64_t);
                if (below - 1 < STACK_NEAR - 1)
                    continue;
            } else if (UNLIKELY(shortcut.kind != SHORTCUT_RETURN)) {
                break;
            }
            if (UNLIKELY(below || top->flags > FRAME_CHAINED || depth <= is_coroutine))
                break;
            const struct function_notes *notes = &recorder->functions.items[top->function];
            if (UNLIKELY((notes->result_form && notes->result_form != shortcut.result_form) ||
                         notes->has_code_pointers[PAYLOAD_RESULT]))
                break;
            raw.payload.size = notes->result_form ? raw.payload.size : 0;
            shortcut.function = top->function;
            if (top->flags) {
                /* The same record ends the function that jumped here. */
                after = rest;
                repeats++;
            }
            event_set_duration(event, time, top--, stack->stopped_ns);
            event->depth = --depth;
            event_set_kind(event, EVENT_EXIT);
        }
        event->time_ns = now = time;
        event->payload = raw.payload.data;
        event->payload_size = raw.payload.size;
        event->function = shortcut.function;
        event->flags = is_coroutine ? EVENT_ON_COROUTINE : 0;
        event->stack = stack_index;
        event->thread = thread_index;
        event->image = image;
        event->pid = pid;
        event->tid = tid;
        event++;
    }

    size_t count = event - recorder->events;
    recorder_count_taken(recorder, count - recorder->event_count - repeats);
    recorder->event_count = count;
    stack->frames.count = depth + 1;
    thread->now_ns = now;
    *records = rest;
}

void thread_take_shortcuts(struct recorded_thread *thread, struct bytes *records)
{
    if (thread->stack->kind == STACK_GOROUTINE)
        take_shortcuts(thread, records, true);
    else
        take_shortcuts(thread, records, false);
}
