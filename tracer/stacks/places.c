/*
 * Which stack a thread is on.
 *
 * A goroutine says so in every event. Other coroutines are known by where they lie: a ROLE_SWITCH
 * with a destination makes that exact, and without one the distance to the known frames decides.
 */
#include "tracer/stacks/recording.h"

/* How far apart two traced frames of one stack are taken to lie at most. */
enum {
    /* The kernel keeps at least 128 MB free under the first thread's stack. */
    REACH_FIRST_THREAD = 127 << 20,
    /* Half of the usual thread stack. */
    REACH_THREAD = 4 << 20,
    /* Coroutines' stacks are often neighbours, and seldom smaller than this. */
    REACH_UNMARKED_COROUTINE = 12 << 10,
    /* From where a thread left a stack to its first event when it is back. */
    REACH_AFTER_SWITCH = 64 << 10,
};

void thread_move_to(struct recorded_thread *thread, struct call_stack *stack)
{
    thread->whereabouts = WHEREABOUTS_KNOWN;
    if (stack == thread->stack)
        return;

    struct recorded_thread *runner = stack->runner;
    if (runner && runner->stack == stack) {
        stack->left_ns = runner->now_ns;
        runner->stack = runner->home;
        runner->whereabouts = WHEREABOUTS_ADRIFT;
    }
    thread->stack->runner = NULL;
    thread->stack->left_ns = thread->now_ns;
    thread->stack = stack;
    stack->runner = thread;
    thread->now_ns = GREATER(thread->now_ns, stack->left_ns);
}

/* The index of the first coroutine that begins at or above `position`. */
static size_t coroutine_rank(const struct recorded_process *process, uint64_t position)
{
    return position ? ARRAY_RANK(&process->coroutines, position - 1) : 0;
}

static struct call_stack *find_coroutine(const struct recorded_process *process, uint64_t position)
{
    size_t rank = coroutine_rank(process, position);
    if (rank == process->coroutines.count)
        return NULL;
    struct call_stack *stack = process->coroutines.items[rank].stack;
    return call_stack_spans(stack, position, STACK_NEAR, 0) ? stack : NULL;
}

static bool thread_start_coroutine(struct recorded_thread *thread, uint64_t position)
{
    struct call_stack *stack = stack_store_take(&thread->recorder->stacks, STACK_COROUTINE);
    if (!stack)
        return false;
    stack->key = call_stack_top(stack)->position = position;

    struct recorded_process *process = thread->process;
    size_t rank = coroutine_rank(process, position);
    ARRAY_RESERVE(&process->coroutines, 1);
    struct coroutine *slot = &process->coroutines.items[rank];
    memmove(slot + 1, slot, (process->coroutines.count++ - rank) * sizeof(*slot));
    *slot = (struct coroutine){position, stack};
    process->shares_stacks = true;
    thread_move_to(thread, stack);
    return true;
}

void thread_release_empty_stack(struct recorded_thread *thread)
{
    struct call_stack *stack = thread->stack;
    struct recorded_process *process = thread->process;
    if (stack->kind == STACK_HOME || call_stack_depth(stack))
        return;

    if (stack->kind == STACK_GOROUTINE) {
        map_remove(&process->goroutines, stack->key);
    } else {
        size_t rank = coroutine_rank(process, stack->key);
        while (process->coroutines.items[rank].stack != stack)
            rank++;
        ARRAY_REMOVE(&process->coroutines, rank);
    }
    thread_move_to(thread, thread->home);
    thread->whereabouts = stack->kind == STACK_GOROUTINE ? WHEREABOUTS_KNOWN : WHEREABOUTS_ADRIFT;
    stack_store_give_back(&thread->recorder->stacks, stack);
}

static void thread_abandon_stack(struct recorded_thread *thread, struct call_stack *stack)
{
    thread_move_to(thread, stack);
    thread_close_frames(thread, 0, HOW_UNFINISHED);
    thread_release_empty_stack(thread);
}

void thread_abandon_shared_stacks(struct recorded_thread *thread)
{
    struct recorded_process *process = thread->process;
    while (process->coroutines.count)
        thread_abandon_stack(thread, ARRAY_LAST(&process->coroutines).stack);

    struct map goroutines = process->goroutines;
    process->goroutines = (struct map){0};
    MAP_EACH(entry, &goroutines)
        thread_abandon_stack(thread, entry->value);
    map_deinit(&goroutines);
}

static uint64_t stack_reach(const struct recorded_thread *thread, const struct call_stack *stack)
{
    if (stack->kind == STACK_HOME)
        return thread->pid == thread->tid ? REACH_FIRST_THREAD : REACH_THREAD;
    return thread->process->marks_switches ? REACH_THREAD : REACH_UNMARKED_COROUTINE;
}

static struct call_stack *find_stack(const struct recorded_thread *thread, uint64_t position)
{
    struct call_stack *current = thread->stack, *home = thread->home;
    bool is_known = thread->whereabouts == WHEREABOUTS_KNOWN;
    if (is_known && call_stack_top(current)->position - position < STACK_NEAR)
        return current;

    /* Before any other, since a coroutine's stack may be an array in one of their frames. */
    struct call_stack *coroutine = find_coroutine(thread->process, position);
    if (coroutine)
        return coroutine;

    if (is_known && current != home &&
        call_stack_spans(current, position, stack_reach(thread, current), STACK_NEAR))
        return current;
    if (is_known && current == home && !call_stack_depth(home))
        return home;

    uint64_t reach = is_known ? stack_reach(thread, home) : REACH_AFTER_SWITCH;

    /* What was mapped just before a thread began lies just above its stack. */
    bool may_rise = !call_stack_depth(home) || frame_may_be_gone(call_stack_top(home));
    return call_stack_spans(home, position, reach, may_rise ? reach : 0) ? home : NULL;
}

static void thread_leave_detours(struct recorded_thread *thread, uint64_t position)
{
    if (thread->stack->kind == STACK_GOROUTINE)
        thread_move_to(thread, thread->home);
    struct call_stack *stack = thread->stack;
    if (!stack->detours || thread->whereabouts != WHEREABOUTS_KNOWN)
        return;

    /* A handler that is left by a jump may take interrupted frames with it. */
    size_t depth = call_stack_depth_outside_detours(stack, position);
    if (depth < call_stack_depth(stack)) {
        thread_close_frames(thread, depth, HOW_UNWOUND);
        call_stack_flag_chain(stack, FRAME_DOUBTFUL, true);
    }
}

bool thread_locate(struct recorded_thread *thread, uint64_t position)
{
    thread_leave_detours(thread, position);
    if (thread->stack->detours && thread->whereabouts == WHEREABOUTS_KNOWN)
        return true;

    struct call_stack *stack = find_stack(thread, position);
    if (stack)
        thread_move_to(thread, stack);
    return stack != NULL;
}

/* Whether a call at `position` would mean that frames of `stack` are gone. */
static bool would_skip_frames(const struct call_stack *stack, uint64_t position)
{
    return call_stack_depth(stack) && position > call_stack_top(stack)->position;
}

bool thread_is_on_alternate_stack(const struct recorded_thread *thread, uint64_t position)
{
    const struct call_stack *stack = thread->stack;
    if (!thread->is_signalled || !call_stack_depth(stack) || stack->kind == STACK_GOROUTINE)
        return false;
    const struct call_stack *found = find_stack(thread, position);
    return !found ||
           (would_skip_frames(found, position) && !frame_may_be_gone(call_stack_top(found)));
}

/* A coroutine that never ended has given its memory to the new one. */
static void thread_abandon_overwritten(struct recorded_thread *thread, uint64_t position)
{
    struct recorded_process *process = thread->process;
    size_t rank = coroutine_rank(process, position - STACK_NEAR);
    while (rank < process->coroutines.count &&
           process->coroutines.items[rank].position <= thread->destination)
        thread_abandon_stack(thread, process->coroutines.items[rank].stack);
}

static bool thread_resumes_stack(struct recorded_thread *thread, uint64_t position)
{
    switch (thread->whereabouts) {
    case WHEREABOUTS_KNOWN:
        return thread_locate(thread, position);
    case WHEREABOUTS_NEW_STACK:
        if (thread->destination - position < REACH_AFTER_SWITCH) {
            thread_abandon_overwritten(thread, position);
            return false;
        }
        break;
    case WHEREABOUTS_ADRIFT:
        break;
    }
    const struct call_stack *stack = find_stack(thread, position);
    return stack &&
           (!would_skip_frames(stack, position) || call_stack_has_frame_at(stack, position)) &&
           thread_locate(thread, position);
}

enum arrival thread_locate_call(struct recorded_thread *thread, uint64_t position)
{
    if (thread_is_on_alternate_stack(thread, position))
        return ARRIVAL_ON_ALTERNATE_STACK;
    if (thread_resumes_stack(thread, position))
        return ARRIVAL_ON_STACK;
    thread_release_empty_stack(thread);
    return thread_start_coroutine(thread, position) ? ARRIVAL_ON_STACK : ARRIVAL_REFUSED;
}

bool thread_locate_goroutine(struct recorded_thread *thread, uint64_t g, bool may_create)
{
    struct call_stack *stack = map_get(&thread->process->goroutines, g);
    if (!stack && may_create) {
        stack = stack_store_take(&thread->recorder->stacks, STACK_GOROUTINE);
        if (stack) {
            stack->key = g;
            map_put(&thread->process->goroutines, g, stack);
        }
    }
    if (stack)
        thread_move_to(thread, stack);
    return stack != NULL;
}

void thread_leave_for(struct recorded_thread *thread, uint64_t destination)
{
    thread->process->marks_switches = true;
    thread->whereabouts = WHEREABOUTS_ADRIFT;
    if (!destination)
        return;

    uint64_t position = destination - sizeof(uint64_t);
    struct call_stack *stack = find_stack(thread, position);
    if (stack && (position <= stack->parked_at || call_stack_has_frame_at(stack, position) ||
                  (stack->kind == STACK_COROUTINE && !would_skip_frames(stack, destination + 1)))) {
        thread_move_to(thread, stack);
    } else {
        thread->whereabouts = WHEREABOUTS_NEW_STACK;
        thread->destination = destination;
    }
}

static void thread_inherit_frames(struct recorded_thread *thread, const struct call_stack *from)
{
    call_stack_top(thread->stack)->position = from->frames.items[0].position;
    thread->stack->parked_at = from->parked_at;
    for (size_t index = 1; index < from->frames.count; index++) {
        struct event *enter =
            thread_open_frame(thread, from->frames.items[index], (struct bytes){0});
        if (enter)
            enter->flags |= EVENT_INHERITED;
    }
}

void thread_inherit_stacks(struct recorded_thread *child, const struct recorded_thread *parent)
{
    thread_inherit_frames(child, parent->home);
    child->process->marks_switches = parent->process->marks_switches;

    struct call_stack *current = child->home;
    ARRAY_EACH(coroutine, &parent->process->coroutines) {
        if (!thread_start_coroutine(child, coroutine->position))
            break;
        thread_inherit_frames(child, coroutine->stack);
        if (coroutine->stack == parent->stack)
            current = child->stack;
    }
    if (parent->stack->kind == STACK_GOROUTINE &&
        thread_locate_goroutine(child, parent->stack->key, true)) {
        thread_inherit_frames(child, parent->stack);
        current = child->stack;
    }
    thread_move_to(child, current);
}
