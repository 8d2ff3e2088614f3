/*
 * The hot loop: a call just under the innermost frame, and that frame's return.
 *
 * It gives the events that the general path would
 * (test: any_raw_events_give_paired_calls_and_the_same_by_both_paths).
 */
#include "tracer/events/raw_event.h"
#include "tracer/stacks/recording.h"
#include "tracer/values/payloads.h"

enum {
    /* A frame with any other flag takes the general path. */
    PLAIN_FRAME_FLAGS = FRAME_CHAINED | FRAME_IN_PIECE
};

static enum shortcut_kind shortcut_for(const struct event_role *role)
{
    if (role->role == ROLE_RETURN_SITE)
        return SHORTCUT_RETURN_SITE;
    if (role->function == NO_FUNCTION)
        return SHORTCUT_NONE;
    if (role->role == ROLE_ENTRY || role->role == ROLE_PIECE_ENTRY)
        return SHORTCUT_ENTRY;
    return role->role == ROLE_RETURN ? SHORTCUT_RETURN : SHORTCUT_NONE;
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
    shortcut->kind = shortcut_for(&role);
    if (role.function != NO_FUNCTION)
        shortcut->needs_look =
            recorder_use_function(recorder, role.function)->has_code_pointers[PAYLOAD_ARGUMENTS] ||
            role.role == ROLE_PIECE_ENTRY;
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

/* True if the entry is to the frame's own piece, and so makes no event. */
__attribute__((noinline)) static bool joins_frame(struct recorder *recorder, struct frame *frame,
                                                  uint32_t id)
{
    const struct event_role *role = &recorder->catalog->roles.items[id];
    if (role->role != ROLE_PIECE_ENTRY ||
        !frame_is_whole_of(frame, recorder->catalog, role->function))
        return false;
    frame->flags |= FRAME_IN_PIECE;
    recorder_count_taken(recorder, 1);
    return true;
}

/* For an entry that needs a look. Returns flags for its frame. */
__attribute__((noinline)) static uint32_t prepare_entry(struct recorded_thread *thread, uint32_t id,
                                                        struct bytes arguments)
{
    struct event_role role = thread->recorder->catalog->roles.items[id];
    thread_name_code_pointers(thread, role.function, PAYLOAD_ARGUMENTS, arguments);
    return role.role == ROLE_PIECE_ENTRY ? FRAME_IN_PIECE : 0;
}

/* For a result that must be adapted to its frame, or searched for code pointers. */
__attribute__((noinline)) static struct bytes
prepare_result(struct recorded_thread *thread, uint32_t function, uint32_t id, struct bytes payload)
{
    const struct recorder *recorder = thread->recorder;
    struct result result = {role_description(recorder, &recorder->catalog->roles.items[id]),
                            payload, recorder->shortcuts.items[id].result_form};
    return thread_result_for(thread, function, &result);
}

/* Leaves the function's own result as the payload. False if that needs a flush first. */
__attribute__((always_inline)) static inline bool make_result(struct recorded_thread *thread,
                                                              uint32_t function,
                                                              const struct shortcut *shortcut,
                                                              struct raw_event *raw)
{
    const struct function_notes *notes = &thread->recorder->functions.items[function];
    raw->payload.size = notes->result_form ? raw->payload.size : 0;
    if (UNLIKELY(notes->result_form && (notes->result_form != shortcut->result_form ||
                                        notes->has_code_pointers[PAYLOAD_RESULT]))) {
        if (!recorder_can_keep(thread->recorder))
            return false;
        raw->payload = prepare_result(thread, function, raw->event, raw->payload);
    }
    return true;
}

/* The batch now reaches to `end`. `repeats` of the new events share a record with another. */
static inline void recorder_add_events(struct recorder *recorder, const struct event *end,
                                       size_t repeats)
{
    size_t count = end - recorder->events;
    recorder_count_taken(recorder, count - recorder->event_count - repeats);
    recorder->event_count = count;
}

/* The fields that are the same for all that a thread does on one stack. */
struct origin {
    uint32_t stack, thread, image;
    int32_t pid, tid;
    uint8_t flags;
};

static inline struct origin origin_of(const struct recorded_thread *thread)
{
    uint8_t flags = thread->stack->kind == STACK_HOME ? 0 : EVENT_ON_COROUTINE;
    return (struct origin){thread->stack->index, thread->index, thread->process->image,
                           thread->pid,          thread->tid,   flags};
}

static inline void event_finish(struct event *event, const struct origin *origin,
                                struct bytes payload)
{
    event->payload = payload.data;
    event->payload_size = payload.size;
    event->flags = origin->flags;
    event->stack = origin->stack;
    event->thread = origin->thread;
    event->image = origin->image;
    event->pid = origin->pid;
    event->tid = origin->tid;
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
    const struct origin origin = origin_of(thread);
    const bool is_coroutine = stack->kind != STACK_HOME;
    const size_t deepest = LESSER(stack->frames.capacity - 1, DEEPEST_TAIL_CALL);

    struct event *event = recorder->events + recorder->event_count;
    struct frame *top = call_stack_top(stack);
    size_t depth = call_stack_depth(stack), repeats = 0;
    uint64_t now = thread->now_ns;
    const uint8_t *record = records->data, *next, *const end = record + records->size;

    for (; event < recorder->events + BATCH_EVENTS && end - record >= RECORD_PAYLOAD;
         record = next) {
        /* The ring's lines come over from the thread's core while we work. */
        __builtin_prefetch(record + recorder->next_stage);
        struct raw_event raw = raw_event_at(record);
        if (UNLIKELY(raw.payload.size > (size_t)(end - raw.payload.data) ||
                     raw.event >= recorder->shortcuts.count))
            break;
        next = raw.payload.data + raw.payload.size;
        const struct shortcut *shortcut = &recorder->shortcuts.items[raw.event];
        if (UNLIKELY(shortcut->on_goroutine != on_goroutine) ||
            (on_goroutine && !move_onto_goroutine(&raw, stack->key)))
            break;
        uint64_t below = top->position - raw.stack_pointer;
        uint64_t time = GREATER(event_clock_ns(&recorder->clock, raw.ticks), now);

        if (shortcut->kind == SHORTCUT_ENTRY) {
            if (UNLIKELY(below >= STACK_NEAR || depth >= deepest ||
                         (top->flags > PLAIN_FRAME_FLAGS && !below)))
                break;
            uint32_t flags = !below && depth ? FRAME_CHAINED : 0;
            if (UNLIKELY(shortcut->needs_look)) {
                if (joins_frame(recorder, top, raw.event)) {
                    now = time;
                    continue;
                }
                flags |= prepare_entry(thread, raw.event, raw.payload);
            }
            *++top = (struct frame){raw.stack_pointer, shortcut->function, flags, time,
                                    stack->stopped_ns};
            event->function = top->function;
            event->duration_ns = event->stopped_ns = 0;
            event->depth = depth++;
            event_set_kind(event, EVENT_ENTER);
        } else {
            if (shortcut->kind == SHORTCUT_RETURN_SITE) {
                below += sizeof(uint64_t);
                if (below - 1 < STACK_NEAR - 1)
                    continue;
            } else if (UNLIKELY(shortcut->kind != SHORTCUT_RETURN)) {
                break;
            }
            if (UNLIKELY(below || top->flags > PLAIN_FRAME_FLAGS || depth <= is_coroutine))
                break;
            if (UNLIKELY(!make_result(thread, top->function, shortcut, &raw)))
                break;
            event->function = top->function;
            if (top->flags & FRAME_CHAINED) {
                /* The same record ends the function that jumped here. */
                next = record;
                repeats++;
            }
            event_set_duration(event, time, top--, stack->stopped_ns);
            event->depth = --depth;
            event_set_kind(event, EVENT_EXIT);
        }
        event->time_ns = now = time;
        event_finish(event++, &origin, raw.payload);
    }

    recorder_add_events(recorder, event, repeats);
    stack->frames.count = depth + 1;
    thread->now_ns = now;
    *records = (struct bytes){record, end - record};
}

void thread_take_shortcuts(struct recorded_thread *thread, struct bytes *records)
{
    if (thread->stack->kind == STACK_GOROUTINE)
        take_shortcuts(thread, records, true);
    else
        take_shortcuts(thread, records, false);
}
