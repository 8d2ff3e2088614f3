/* What the hot loop does once a walk, or seldom. */
#include "tracer/stacks/walker.h"

/*
 * A walk leaves the last record, so that one comparison shows that a payload is whole, that it has
 * its slack, and that there is a header to read next.
 */
void walk_open_ledger(const struct walk *walk, struct walk_ledger *ledger)
{
    const struct recorder *recorder = walk->thread->recorder;
    const struct call_stack *stack = walk->thread->stack;
    size_t size = LESSER(walk->records->size, WALK_SIZE);
    /* The return that empties a coroutine's stack also lets it go. */
    struct frame *floor = stack->frames.items + (stack->kind != STACK_HOME);
    *ledger = (struct walk_ledger){
        .thread = walk->thread,
        .clock = recorder->clock,
        .longest_gap_ns = GREATER(walk->longest_gap_ns, BRIEF_GAP_NS),
        .shortcuts = recorder->shortcuts.items,
        .shortcut_count = recorder->shortcuts.count,
        .last = (uintptr_t)walk->records->data + size - 2 * (uintptr_t)RECORD_PAYLOAD,
        .floor = floor,
        .ceiling = stack->frames.items + LESSER(stack->frames.capacity - 1, DEEPEST_TAIL_CALL),
        .found = GREATER(call_stack_top(stack), floor),
    };
}

struct walk_balance walk_close_ledger(struct walk *walk, const struct walk_ledger *ledger,
                                      const uint8_t *record, struct frame *top, uint64_t now_ns)
{
    struct recorded_thread *thread = walk->thread;
    struct frame *top_before = call_stack_top(thread->stack);
    struct frame *kept = LESSER(ledger->found, top_before);
    recorder_count_taken(thread->recorder,
                         2 * ledger->enters + (top_before - top) + ledger->surplus);
    thread->stack->frames.count += top - top_before;
    thread->now_ns = now_ns;
    *walk->records = (struct bytes){record, walk->records->size - (record - walk->records->data)};
    return (struct walk_balance){ledger->enters, top_before - kept, kept + 1, top + 1};
}

/* True if the entry is to the frame's own piece, and so is no new call. */
bool walk_joins_frame(struct recorded_thread *thread, struct frame *frame, uint32_t id)
{
    struct recorder *recorder = thread->recorder;
    const struct event_role *role = &recorder->catalog->roles.items[id];
    if (role->role != ROLE_PIECE_ENTRY || !frame_is_whole_of(frame, recorder, role->function))
        return false;
    frame->flags |= FRAME_IN_PIECE;
    return true;
}

/* A payload may lie in a ring, and must hold still while it is parsed. */
static struct bytes recorder_examine(struct recorder *recorder, struct bytes payload)
{
    recorder->examined.count = 0;
    ARRAY_APPEND(&recorder->examined, payload.data, payload.size);
    return buffer_bytes(&recorder->examined);
}

/* Returns flags for the entry's frame. */
uint32_t walk_look_at_entry(struct recorded_thread *thread, uint32_t id, struct bytes arguments)
{
    struct event_role role = thread->recorder->catalog->roles.items[id];
    thread_name_code_pointers(thread, role.function, PAYLOAD_ARGUMENTS,
                              recorder_examine(thread->recorder, arguments));
    return role.role == ROLE_PIECE_ENTRY ? FRAME_IN_PIECE : 0;
}

/* For a result that must be adapted to its frame, or searched for code pointers. */
struct bytes walk_prepare_result(struct recorded_thread *thread, uint32_t function, uint32_t id,
                                 struct bytes payload)
{
    struct recorder *recorder = thread->recorder;
    struct result result = {role_description(recorder, &recorder->catalog->roles.items[id]),
                            recorder_examine(recorder, payload),
                            recorder->shortcuts.items[id].result_form};
    struct bytes own = thread_result_for(thread, function, &result);
    return own.data == result.payload.data ? (struct bytes){payload.data, own.size} : own;
}
