#include "tracer/stacks/call_stack.h"

#include "tracer/stacks/catalog.h"

enum {
    FIRST_CAPACITY = 8,
    /* A stack that is given back keeps no more room than this. */
    KEPT_CAPACITY = 256,
};

void stack_store_deinit(struct stack_store *store)
{
    ARRAY_EACH(stack, &store->all) {
        ARRAY_FREE(&(*stack)->frames);
        free(*stack);
    }
    ARRAY_FREE(&store->all);
    ARRAY_FREE(&store->unused);
}

static void set_capacity(struct stack_store *store, struct call_stack *stack, size_t capacity)
{
    store->frame_capacity += capacity - stack->frames.capacity;
    stack->frames.capacity = capacity;
    stack->frames.items = memory_resize(stack->frames.items, capacity, sizeof(struct frame));
}

struct call_stack *stack_store_take(struct stack_store *store, enum stack_kind kind)
{
    if (!store->unused.count) {
        if (kind != STACK_HOME && store->frame_capacity + FIRST_CAPACITY > EVENT_MAX_OPEN_FRAMES)
            return NULL;
        struct call_stack *added = NEW(struct call_stack);
        added->index = store->all.count;
        set_capacity(store, added, FIRST_CAPACITY);
        ARRAY_PUSH(&store->all, added);
        ARRAY_PUSH(&store->unused, added);
    }
    struct call_stack *stack = store->unused.items[--store->unused.count];
    *stack = (struct call_stack){.frames = stack->frames, .index = stack->index, .kind = kind};
    stack->frames.items[0] = (struct frame){.function = NO_FUNCTION};
    stack->frames.count = 1;
    return stack;
}

void stack_store_give_back(struct stack_store *store, struct call_stack *stack)
{
    if (stack->frames.capacity > KEPT_CAPACITY)
        set_capacity(store, stack, FIRST_CAPACITY);
    ARRAY_PUSH(&store->unused, stack);
}

bool stack_store_make_room(struct stack_store *store, struct call_stack *stack)
{
    if (stack->frames.count < stack->frames.capacity)
        return true;
    if (store->frame_capacity + stack->frames.capacity > EVENT_MAX_OPEN_FRAMES)
        return false;
    set_capacity(store, stack, 2 * stack->frames.capacity);
    return true;
}

void call_stack_flag_chain(struct call_stack *stack, enum frame_flag flag, bool is_set)
{
    for (struct frame *frame = call_stack_top(stack); frame > stack->frames.items; frame--) {
        frame->flags = is_set ? frame->flags | flag : frame->flags & ~flag;
        if (!(frame->flags & FRAME_CHAINED))
            break;
    }
}

bool call_stack_spans(const struct call_stack *stack, uint64_t position, uint64_t below,
                      uint64_t above)
{
    uint64_t highest = stack->frames.items[call_stack_depth(stack) > 0].position;
    uint64_t lowest = call_stack_top(stack)->position;
    if (stack->parked_at)
        lowest = LESSER(lowest, stack->parked_at);
    return position + below >= lowest && position <= highest + above;
}

bool call_stack_has_frame_at(const struct call_stack *stack, uint64_t position)
{
    const struct frame *frame = call_stack_top(stack);
    while (frame > stack->frames.items && frame->position < position)
        frame--;
    return frame > stack->frames.items && frame->position == position;
}

static uint64_t distance(uint64_t left, uint64_t right)
{
    return left > right ? left - right : right - left;
}

/* An alternate stack may be an array in an interrupted frame, so the nearest frame decides. */
size_t call_stack_depth_outside_detours(const struct call_stack *stack, uint64_t position)
{
    const struct frame *frames = stack->frames.items;
    size_t depth = call_stack_depth(stack), chosen = depth, segment_depth = depth;
    if (frames[depth].position - position < STACK_NEAR)
        return depth;

    for (uint64_t least = UINT64_MAX; depth; depth--) {
        if (distance(frames[depth].position, position) < least) {
            least = distance(frames[depth].position, position);
            chosen = segment_depth;
        }
        if (frames[depth].flags & FRAME_DETOUR)
            segment_depth = depth - 1;
    }
    return chosen;
}
