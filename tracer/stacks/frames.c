/* Opening and closing calls, and the batch of events that says so. */
#include "tracer/stacks/recording.h"
#include "tracer/values/payloads.h"

#include <xxhash.h>

enum {
    KEPT_CAPACITY = 128 << 10,
    /* Bounds the memory of a recording that sees new images for days. */
    MAX_ADDRESS_NAMES = 1 << 19,
};

void recorder_flush(struct recorder *recorder)
{
    if (recorder->event_count)
        recorder->sink->take(recorder->sink,
                             (struct batch){recorder->events, recorder->event_count});
    recorder->event_count = 0;
}

struct bytes recorder_keep(struct recorder *recorder, struct bytes bytes)
{
    struct buffer *kept = &recorder->kept;
    size_t size = LESSER(bytes.size, UINT16_MAX);
    if (!recorder_can_keep(recorder)) {
        recorder_flush(recorder);
        kept->count = 0;
        ARRAY_RESERVE(kept, KEPT_CAPACITY);
    }
    ARRAY_APPEND(kept, bytes.data, size);
    return (struct bytes){kept->items + kept->count - size, size};
}

const struct function_notes *recorder_use_function(struct recorder *recorder, uint32_t function)
{
    while (recorder->functions.count <= function)
        ARRAY_PUSH(&recorder->functions, (struct function_notes){0});
    struct function_notes *notes = &recorder->functions.items[function];
    if (LIKELY(notes->is_complete))
        return notes;

    const struct traced_function *entry = catalog_complete_function(recorder->catalog, function);
    notes->is_complete = true;
    notes->identity = XXH3_64bits_withSeed(entry->name, strlen(entry->name), entry->module);
    notes->result_form = description_result_form(entry->description);
    for (enum payload_kind kind = PAYLOAD_ARGUMENTS; kind <= PAYLOAD_RESULT; kind++)
        notes->has_code_pointers[kind] =
            recorder->name_code && description_has_code_pointers(entry->description, kind);
    return notes;
}

void thread_name_code_pointers(struct recorded_thread *thread, uint32_t function,
                               enum payload_kind kind, struct bytes payload)
{
    struct recorder *recorder = thread->recorder;
    struct catalog *catalog = recorder->catalog;
    if (!recorder_use_function(recorder, function)->has_code_pointers[kind] || !payload.size)
        return;

    uint32_t image = thread->process->image;

    /* A search takes as long as printing does, and a callback's arguments tend to repeat. */
    uint64_t hash = XXH3_64bits_withSeed(payload.data, payload.size,
                                         (uint64_t)image << 33 | (uint64_t)function << 1 | kind);
    uint64_t *searched = &recorder->searched[hash % SEARCHED_PAYLOADS];
    if (*searched == hash)
        return;
    *searched = hash;

    recorder->code_pointers.count = 0;
    payload_find_code_pointers(catalog_function(catalog, function)->description, kind, payload,
                               &recorder->code_pointers);
    ARRAY_EACH(address, &recorder->code_pointers)
        if (!catalog_address_name(catalog, image, *address) &&
            catalog->address_names.count < MAX_ADDRESS_NAMES)
            catalog_name_address(catalog, image, *address,
                                 recorder->name_code(thread->owner, *address));
}

struct event thread_event(const struct recorded_thread *thread, enum event_kind kind)
{
    return (struct event){
        .time_ns = thread->now_ns,
        .depth = call_stack_depth(thread->stack),
        .kind = kind,
        .flags = thread->stack->kind == STACK_HOME ? 0 : EVENT_ON_COROUTINE,
        .stack = thread->stack->index,
        .thread = thread->index,
        .image = thread->process->image,
        .pid = thread->pid,
        .tid = thread->tid,
    };
}

struct event *thread_emit(struct recorded_thread *thread, enum event_kind kind,
                          struct bytes payload)
{
    struct recorder *recorder = thread->recorder;
    if (recorder->event_count == BATCH_EVENTS)
        recorder_flush(recorder);

    struct event *event = &recorder->events[recorder->event_count++];
    *event = thread_event(thread, kind);
    event->payload = payload.data;
    event->payload_size = payload.size;
    return event;
}

void thread_emit_inline(struct recorded_thread *thread, uint32_t function, struct bytes arguments)
{
    thread_name_code_pointers(thread, function, PAYLOAD_ARGUMENTS, arguments);
    thread_emit(thread, EVENT_INLINE, arguments)->function = function;
}

struct event *thread_open_frame(struct recorded_thread *thread, struct frame frame,
                                struct bytes arguments)
{
    struct call_stack *stack = thread->stack;
    if (!stack_store_make_room(&thread->recorder->stacks, stack))
        return NULL;

    thread_name_code_pointers(thread, frame.function, PAYLOAD_ARGUMENTS, arguments);
    struct event *event = thread_emit(thread, EVENT_ENTER, arguments);
    event->function = frame.function;

    struct frame *floor = stack->frames.items;
    if (!call_stack_depth(stack) && floor->position - frame.position >= STACK_NEAR)
        floor->position = frame.position;
    frame.entered_ns = thread->now_ns;
    frame.stopped_before_ns = stack->stopped_ns;
    stack->frames.items[stack->frames.count++] = frame;
    stack->detours += (frame.flags & FRAME_DETOUR) != 0;
    return event;
}

struct bytes thread_result_for(struct recorded_thread *thread, uint32_t function,
                               const struct result *result)
{
    struct recorder *recorder = thread->recorder;
    uint64_t form = recorder->functions.items[function].result_form;
    struct bytes payload = result->payload;
    if (!form || !payload.size)
        return (struct bytes){0};
    if (form != result->form) {
        struct bytes wanted = catalog_function(recorder->catalog, function)->description;
        recorder->adapted.count = 0;
        if (!result_adapt(result->description, payload, wanted, &recorder->adapted))
            return (struct bytes){0};
        payload = recorder_keep(recorder, buffer_bytes(&recorder->adapted));
    }
    thread_name_code_pointers(thread, function, PAYLOAD_RESULT, payload);
    return payload;
}

void thread_close_frame(struct recorded_thread *thread, enum event_how how,
                        const struct result *result)
{
    struct call_stack *stack = thread->stack;
    const struct frame *frame = &stack->frames.items[--stack->frames.count];
    stack->detours -= (frame->flags & FRAME_DETOUR) != 0;

    struct bytes payload =
        result ? thread_result_for(thread, frame->function, result) : (struct bytes){0};
    struct event *event = thread_emit(thread, EVENT_EXIT, payload);
    event->function = frame->function;
    event->how = how;
    uint64_t elapsed = thread->now_ns - frame->entered_ns;
    event->stopped_ns = LESSER(stack->stopped_ns - frame->stopped_before_ns, elapsed);
    event->duration_ns = elapsed - event->stopped_ns;
}

void thread_close_frames(struct recorded_thread *thread, size_t depth_left, enum event_how how)
{
    while (call_stack_depth(thread->stack) > depth_left)
        thread_close_frame(thread, how, NULL);
}

void thread_stand_still(struct recorded_thread *thread, uint64_t ticks)
{
    uint64_t stopped_ns = event_clock_span_ns(&thread->recorder->clock, ticks);

    /* The calls that resumed a coroutine wait for it, and so stand still as well. */
    thread->home->stopped_ns += stopped_ns;
    if (thread->stack != thread->home)
        thread->stack->stopped_ns += stopped_ns;
}
