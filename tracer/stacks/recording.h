/*
 * The recorder's insides, shared by this folder's files:
 *
 *     recorder.c  the session's notices      draining.c  rings, and their order in time
 *     matching.c  what a raw event does      places.c    which stack a thread is on
 *     frames.c    opening and closing calls  shortcuts.c the hot loop, with walker.h
 */
#pragma once

#include "tracer/stacks/call_stack.h"
#include "tracer/stacks/recorder.h"
#include "tracer/values/payloads.h"

enum {
    /* A batch stays in the first-level cache on its way to the sink. */
    BATCH_EVENTS = 128,
    /* Code that loops by tail calls would nest for ever. From here on, one replaces its caller. */
    DEEPEST_TAIL_CALL = 1 << 18,
    SEARCHED_PAYLOADS = 4096,
    LONGEST_PLAIN_GAP_NS = 1 << 30,
    /* So many bytes past a payload of the hot loop can be read. */
    PAYLOAD_SLACK = 16,
};

/* What the hot loop may do with an event id. */
enum shortcut_kind {
    SHORTCUT_UNSEEN,
    SHORTCUT_NONE,
    SHORTCUT_ENTRY,
    SHORTCUT_RETURN,
    SHORTCUT_RETURN_SITE,
    /* An entry to a `.part` piece, or with arguments that point at code. */
    SHORTCUT_ENTRY_WITH_LOOK,
    /* Added to any of those. */
    SHORTCUT_ON_GOROUTINE = 8,
};

struct shortcut {
    uint64_t result_form;
    /*
     * Of an entry, the function that begins. Of a return, the one whose result the payload is as it
     * stands, or NO_FUNCTION.
     */
    uint32_t function;
    /* Of a return: clears the payload's size if that function has no result. */
    uint16_t size_mask;
    uint8_t kind; /* enum shortcut_kind */
};

struct function_notes {
    /* A hash of its module and name, which a function shares with its `.part` piece. */
    uint64_t identity;
    /* See `description_result_form`. */
    uint64_t result_form;
    bool is_complete;
    /* By `enum payload_kind`. */
    bool has_code_pointers[2];
};

struct coroutine {
    uint64_t position;
    struct call_stack *stack;
};

struct recorded_process {
    ARRAY(struct recorded_thread *) threads;
    /* Only stacks with open frames are kept. Coroutines are sorted; goroutines are by `g`. */
    ARRAY(struct coroutine) coroutines;
    struct map goroutines;
    /* Its stacks may move between threads, whose events must then be matched in order of time. */
    bool shares_stacks;
    /* Its changes of stack come with a ROLE_SWITCH. */
    bool marks_switches;
    uint32_t image;
};

enum whereabouts {
    /* On `stack`, unless it has changed stacks with no mark. */
    WHEREABOUTS_KNOWN,
    /* It has left `stack`, and its next event will tell for where. */
    WHEREABOUTS_ADRIFT,
    /* It has gone to a stack with no open calls, which begins at `destination`. */
    WHEREABOUTS_NEW_STACK,
};

struct recorded_thread {
    struct recorder *recorder;
    struct recorded_process *process;
    struct call_stack *home, *stack;
    enum whereabouts whereabouts;
    uint64_t destination;
    /* It has taken a signal since its last event, so it may be on an alternate stack. */
    bool is_signalled;
    /* The time of its latest event. */
    uint64_t now_ns;
    uint32_t index;
    int32_t pid, tid;
    char *name;
    void *owner;
    struct ring *ring;
    /* Records that wait for other threads' earlier ones, and how much of them is used up. */
    struct buffer backlog;
    size_t backlog_used;
};

struct recorder {
    struct catalog *catalog;
    struct event_clock clock;
    struct sink *sink;
    const char *(*name_code)(void *owner, uint64_t address);
    bool orders_by_time;

    /* How many were ever handed out, and those that are free again. */
    uint32_t thread_indexes;
    ARRAY(uint32_t) free_threads;
    ARRAY(struct recorded_process *) processes;
    struct stack_store stacks;
    uint32_t last_image;
    ARRAY(struct shortcut) shortcuts;
    ARRAY(struct function_notes) functions;
    /* The records being matched came from a trap. */
    bool by_trap;

    /* Pending events point into `staged`, `kept` or a backlog: flush before those change. */
    struct buffer staged, kept;
    /* From a staged record to as far into the next stage, which is still in its ring; or 0. */
    ptrdiff_t next_stage;
    struct buffer examined, adapted;
    struct addresses code_pointers;
    /* Hashes of payloads whose code pointers have names already. */
    uint64_t searched[SEARCHED_PAYLOADS];
    ARRAY(struct recorded_thread *) merging;
    size_t event_count;
    struct event events[BATCH_EVENTS];
};

/* Above every address, so that a goroutine's position is never taken for another stack's. */
#define GOROUTINE_TOP ((uint64_t)1 << 62)
#define LARGEST_GOROUTINE_STACK ((uint64_t)1 << 30)

struct goroutine_prefix {
    uint64_t g, stack_end;
};

/* All zeros if the payload is too short for one. */
static inline struct goroutine_prefix goroutine_prefix_take(struct bytes *payload)
{
    struct goroutine_prefix prefix = {0};
    if (LIKELY(payload->size >= sizeof(prefix))) {
        memcpy(&prefix, payload->data, sizeof(prefix));
        *payload = (struct bytes){payload->data + sizeof(prefix), payload->size - sizeof(prefix)};
    }
    return prefix;
}

/* A result, and the description that it follows. */
struct result {
    struct bytes description, payload;
    uint64_t form;
};

static inline struct bytes role_description(const struct recorder *recorder,
                                            const struct event_role *role)
{
    if (role->description.size || role->function == NO_FUNCTION)
        return role->description;
    return catalog_function(recorder->catalog, role->function)->description;
}

/* The tracee writes the ticks, and cores' clocks differ a little: time must not run backwards. */
static inline void thread_advance(struct recorded_thread *thread, uint64_t ticks)
{
    uint64_t time = event_clock_ns(&thread->recorder->clock, ticks);
    thread->now_ns = GREATER(thread->now_ns, time);
}

/* frames.c. Each acts at the thread's `now_ns`, and on its current stack. */

/* Completes a function's catalog entry if this is its first use. */
const struct function_notes *recorder_use_function(struct recorder *recorder, uint32_t function);

/* A copy that lasts until the next flush, cut to what an event can hold. */
struct bytes recorder_keep(struct recorder *recorder, struct bytes bytes);

/* Whether the next `recorder_keep` will do without a flush. */
static inline bool recorder_can_keep(const struct recorder *recorder)
{
    return recorder->kept.count + UINT16_MAX + PAYLOAD_SLACK < recorder->kept.capacity;
}

/* Puts in the catalog the names of the functions that a payload points at. */
void thread_name_code_pointers(struct recorded_thread *thread, uint32_t function,
                               enum payload_kind kind, struct bytes payload);

/* The payload for an exit of `function`, which is in use already. It may be a kept one. */
struct bytes thread_result_for(struct recorded_thread *thread, uint32_t function,
                               const struct result *result);

/* An event with no function and no payload. */
struct event thread_event(const struct recorded_thread *thread, enum event_kind kind);

/* A notice of the thread as a whole. Fill in the rest before the next one is made. */
struct event *thread_emit(struct recorded_thread *thread, enum event_kind kind,
                          struct bytes payload);

void thread_emit_inline(struct recorded_thread *thread, uint32_t function, struct bytes arguments);

/* Takes the position, function and flags from `frame`. NULL if there is no room for it. */
struct event *thread_open_frame(struct recorded_thread *thread, struct frame frame,
                                struct bytes arguments);

/* Closes the innermost frame. `result` may be NULL. */
void thread_close_frame(struct recorded_thread *thread, enum event_how how,
                        const struct result *result);
void thread_close_frames(struct recorded_thread *thread, size_t depth_left, enum event_how how);

/* Adds to the time that the thread's open calls have stood still. */
void thread_stand_still(struct recorded_thread *thread, uint64_t ticks);

/* places.c */

void thread_move_to(struct recorded_thread *thread, struct call_stack *stack);

/* Puts the thread on the stack that holds `position`. False if no known one does. */
bool thread_locate(struct recorded_thread *thread, uint64_t position);

/* Whether a signal has taken the thread to `position`, away from the frames that it has open. */
bool thread_is_on_alternate_stack(const struct recorded_thread *thread, uint64_t position);

enum arrival {
    ARRIVAL_ON_STACK,
    ARRIVAL_ON_ALTERNATE_STACK,
    ARRIVAL_REFUSED,
};

/* Locates a call that begins, which may be the first on a new stack. */
enum arrival thread_locate_call(struct recorded_thread *thread, uint64_t position);

/* False if the goroutine has no stack, and gets none. */
bool thread_locate_goroutine(struct recorded_thread *thread, uint64_t g, bool may_create);

/* At a ROLE_SWITCH. `destination` is 0 if it is not known. */
void thread_leave_for(struct recorded_thread *thread, uint64_t destination);

/* Lets the current stack go if it is a coroutine's or a goroutine's, and has no open call. */
void thread_release_empty_stack(struct recorded_thread *thread);

/* Ends the calls of every coroutine and goroutine in the thread's process. */
void thread_abandon_shared_stacks(struct recorded_thread *thread);

/* Gives a forked child the open calls of the parent's thread, and of its parked coroutines. */
void thread_inherit_stacks(struct recorded_thread *child, const struct recorded_thread *parent);

static inline void recorder_count_taken(struct recorder *recorder, uint64_t count)
{
    struct run_facts *run = &recorder->catalog->run;
    *(recorder->by_trap ? &run->trap_events : &run->jump_events) += count;
}

/* shortcuts.c */

/* Lets the hot loop take this event id from now on, if it is a plain one. */
void recorder_prepare_shortcut(struct recorder *recorder, uint32_t event);

/*
 * Uses up records until one needs the general path or follows a longer gap, or until the batch or
 * the sink is full.
 */
void thread_take_shortcuts(struct recorded_thread *thread, struct bytes *records,
                           uint64_t longest_gap_ns);

/* The same in memory that the tracee can rewrite, if the sink takes walks; or else false. */
bool thread_walk_in_ring(struct recorded_thread *thread, struct bytes *records);

/* matching.c */

/* Whether a call of `piece` is only the frame's own function going on. */
bool frame_is_whole_of(const struct frame *frame, struct recorder *recorder, uint32_t piece);

/*
 * Uses up the whole records at the front of `records`, which is our own memory. It stops early,
 * before the event that shows that the process's threads must be merged from now on.
 */
void thread_match(struct recorded_thread *thread, struct bytes *records);

/* Some of the thread's events are missing. */
void thread_lose(struct recorded_thread *thread, uint64_t count);

/* The ids of records that keep a ring's notices in order. Their stack pointer is an amount. */
#define RECORD_OF_LOSS UINT32_MAX
#define RECORD_OF_SLEEP (UINT32_MAX - 1)

/* draining.c */

/* Matches the stopped thread's records, and those of other threads that must come before `ticks`.
 */
void thread_drain_until(struct recorded_thread *thread, uint64_t ticks);

static inline bool thread_needs_merging(const struct recorded_thread *thread)
{
    const struct recorder *recorder = thread->recorder;
    if (recorder->orders_by_time)
        return recorder->thread_indexes - recorder->free_threads.count > 1;
    return thread->process->shares_stacks && thread->process->threads.count > 1;
}
