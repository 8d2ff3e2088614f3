/* The writer's side of this protocol is `reserve` in disasm/stubs/helpers.S. */
#include "tracer/events/ring.h"

#include "base/monotonic.h"
#include "disasm/stubs/layout.h"
#include "tracer/events/slices.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* More than a thread can drop in an hour, or sleep in a day: anything beyond is garbage. */
#define MOST_DROPS ((uint64_t)1 << 40)
#define MOST_SLEEP ((uint64_t)1 << 49)

enum {
    LONGEST_QUIET_NS = 8000000
};

struct ring {
    struct arena *arena;
    struct slice control, buffer;
    bool is_bypassed;
    /* Our own copies, as the tracee could change the control block's. Addresses are the tracee's.
     */
    uint64_t start, end, tail;
    uint64_t mode, watch_table;
    int64_t errno_offset;
    /* The control block's counters, as of the last drain. */
    uint64_t doorbell, dropped, slept;
    /* For `ring_take_activity`. */
    uint64_t doorbell_when_asked;
    bool was_full;
    /* While the thread may sleep: when it last had records for us. */
    uint64_t busy_at_ns;
};

static uint64_t *control_word(const struct ring *ring, size_t field)
{
    return (uint64_t *)(ring->arena->memory + ring->control.offset + field);
}

static uint64_t control_get(const struct ring *ring, size_t field)
{
    return __atomic_load_n(control_word(ring, field), __ATOMIC_ACQUIRE);
}

static void control_set(const struct ring *ring, size_t field, uint64_t value)
{
    __atomic_store_n(control_word(ring, field), value, __ATOMIC_RELEASE);
}

/* Empties the ring and writes the whole control block anew, but for what probes keep there. */
static void ring_reset(struct ring *ring)
{
    uint64_t arena_address = ring->arena->options.address;
    ring->start = arena_address + ring->buffer.offset;
    ring->end = ring->start + ring->buffer.size;
    ring->tail = ring->start;
    ring->dropped = 0;
    ring->slept = 0;

    control_set(ring, CONTROL_MINUS_LIMIT, 0);
    control_set(ring, CONTROL_CURSOR, ring->start);
    control_set(ring, CONTROL_TAIL, ring->start);
    control_set(ring, CONTROL_RING_START, ring->start);
    control_set(ring, CONTROL_RING_END, ring->end);
    control_set(ring, CONTROL_DROPPED, 0);
    control_set(ring, CONTROL_DROPPED_BEFORE, 0);
    control_set(ring, CONTROL_FULL_SINCE, 0);
    control_set(ring, CONTROL_SLEPT, 0);
    control_set(ring, CONTROL_SELF, ring_gs_base(ring));
    control_set(ring, CONTROL_MODE, ring->mode);
    control_set(ring, CONTROL_LIVENESS, arena_address);
    control_set(ring, CONTROL_WATCH_TABLE, ring->watch_table);
    control_set(ring, CONTROL_ERRNO_OFFSET, (uint64_t)ring->errno_offset);
}

/* Trades the buffer for the largest that is free, up to `largest`, if that is larger. */
static void ring_grow(struct ring *ring, enum slice_kind largest)
{
    enum slice_kind present = ring->buffer.size ? ring->buffer.kind : SLICE_CONTROL;
    for (enum slice_kind kind = largest; kind > present; kind--) {
        struct slice larger = arena_take(ring->arena, kind);
        if (larger.size) {
            arena_give_back(ring->arena, ring->buffer);
            ring->buffer = larger;
            return;
        }
    }
}

struct ring *ring_create(struct arena *arena, struct error *error)
{
    struct slice control = arena_take(arena, SLICE_CONTROL);
    if (!control.size) {
        (void)error_set(error, "no more than %zu threads of one program can have rings at once",
                        arena->regions[SLICE_CONTROL].end / CONTROL_SIZE - 1);
        return NULL;
    }

    struct ring *ring = NEW(struct ring);
    ring->arena = arena;
    ring->control = control;
    ring->mode = arena->options.clock_source == CLOCK_SOURCE_SYSTEM ? MODE_SYSTEM_CLOCK : 0;
    memset(control_word(ring, 0), 0, CONTROL_SIZE);
    ring_grow(ring, SLICE_RING_SMALLEST);
    ring_reset(ring);
    return ring;
}

void ring_destroy(struct ring *ring)
{
    if (!ring)
        return;
    arena_give_back(ring->arena, ring->buffer);
    arena_give_back(ring->arena, ring->control);
    free(ring);
}

uint64_t ring_gs_base(const struct ring *ring)
{
    return ring->arena->options.address + ring->control.offset;
}

void ring_set_watch_table(struct ring *ring, uint64_t locator)
{
    ring->watch_table = locator;
    control_set(ring, CONTROL_WATCH_TABLE, locator);
}

void ring_set_errno_offset(struct ring *ring, int64_t offset_from_fs_base)
{
    ring->errno_offset = offset_from_fs_base;
    control_set(ring, CONTROL_ERRNO_OFFSET, (uint64_t)offset_from_fs_base);
}

uint64_t *ring_marker(struct ring *ring)
{
    return control_word(ring, CONTROL_MARKER);
}

uint64_t *ring_remembered(struct ring *ring)
{
    return control_word(ring, CONTROL_REMEMBERED);
}

bool ring_is_ripe(const struct ring *ring)
{
    return control_get(ring, CONTROL_DOORBELL) != ring->doorbell;
}

struct ring_activity ring_take_activity(struct ring *ring)
{
    uint64_t doorbell = control_get(ring, CONTROL_DOORBELL);
    struct ring_activity activity = {-1, ring->was_full};
    if (doorbell != ring->doorbell_when_asked)
        activity.core = (int)(control_get(ring, CONTROL_CORE) & CORE_MASK);
    ring->doorbell_when_asked = doorbell;
    ring->was_full = false;
    return activity;
}

/* What the thread has told us, in the order in which it must be read. */
struct progress {
    uint64_t dropped, cursor, wrapped_at, dropped_before, slept;
};

static bool progress_is_possible(const struct ring *ring, const struct progress *progress)
{
    bool has_wrapped = progress->cursor < ring->tail;
    return progress->cursor >= ring->start && progress->cursor <= ring->end &&
           (!has_wrapped ||
            (progress->wrapped_at >= ring->tail && progress->wrapped_at <= ring->end)) &&
           progress->dropped - ring->dropped < MOST_DROPS &&
           progress->dropped_before < ring->dropped + MOST_DROPS &&
           progress->slept - ring->slept < MOST_SLEEP;
}

static uint64_t take_losses(struct ring *ring, uint64_t dropped)
{
    uint64_t lost = dropped > ring->dropped ? dropped - ring->dropped : 0;
    ring->dropped += lost;
    return lost;
}

/* Hands over `batch` with the records from the tail up to `end`, and clears it for the next. */
static size_t hand_over(const struct ring *ring, struct ring_batch *batch, uint64_t end,
                        ring_consumer *consume, void *context)
{
    size_t size = end - ring->tail;
    batch->records =
        (struct bytes){ring->arena->memory + (ring->tail - ring->arena->options.address), size};
    if (size || batch->lost || batch->slept)
        consume(context, batch);
    *batch = (struct ring_batch){0};
    return size;
}

static void move_tail(struct ring *ring, uint64_t tail)
{
    ring->tail = tail;
    if (control_get(ring, CONTROL_TAIL) != tail)
        __atomic_store_n(control_word(ring, CONTROL_TAIL), tail, __ATOMIC_SEQ_CST);
}

/* A thread says that it sleeps and then reads the tail, so one of us sees the other's store. */
static void wake_sleeper(const struct ring *ring)
{
    if (!control_get(ring, CONTROL_IS_ASLEEP))
        return;
    control_set(ring, CONTROL_IS_ASLEEP, 0);
    syscall(SYS_futex, control_word(ring, CONTROL_IS_ASLEEP), FUTEX_WAKE, 1);
}

static bool ring_can_grow(const struct ring *ring)
{
    return ring->buffer.kind < SLICE_RING_LARGEST &&
           arena_has_free(ring->arena, SLICE_RING_LARGEST);
}

/*
 * An idle tracer polls seldom. A stop wakes it at once, and a sleep would not. And only a stop lets
 * the ring grow, without which the thread and the reader would take turns and not run side by side.
 */
static void review_sleeping(struct ring *ring, bool is_busy)
{
    uint64_t now = monotonic_ns();
    if (is_busy)
        ring->busy_at_ns = now;
    if (now - ring->busy_at_ns > LONGEST_QUIET_NS || (ring->slept && ring_can_grow(ring))) {
        ring->mode &= ~(uint64_t)MODE_SLEEP;
        control_set(ring, CONTROL_MODE, ring->mode);
    }
}

size_t ring_drain(struct ring *ring, ring_consumer *consume, void *context)
{
    struct progress progress;
    ring->doorbell = control_get(ring, CONTROL_DOORBELL);
    progress.dropped = control_get(ring, CONTROL_DROPPED);
    progress.cursor = control_get(ring, CONTROL_CURSOR);
    progress.wrapped_at = control_get(ring, CONTROL_WRAPPED_AT);
    progress.dropped_before = control_get(ring, CONTROL_DROPPED_BEFORE);
    progress.slept = control_get(ring, CONTROL_SLEPT);
    if (!progress_is_possible(ring, &progress)) {
        ring_reset(ring);
        consume(context, &(struct ring_batch){.is_damaged = true});
        return 0;
    }

    ring->was_full |= progress.slept != ring->slept || progress.dropped != ring->dropped;

    /* A thread takes up writing only in an empty ring, so a gap or a sleep was at the tail. */
    struct ring_batch batch = {.lost = take_losses(ring, progress.dropped_before),
                               .slept = progress.slept - ring->slept};
    ring->slept = progress.slept;
    size_t size = 0;
    if (progress.cursor < ring->tail) {
        size = hand_over(ring, &batch, progress.wrapped_at, consume, context);
        move_tail(ring, ring->start);
    }
    size += hand_over(ring, &batch, progress.cursor, consume, context);
    move_tail(ring, progress.cursor);
    wake_sleeper(ring);
    if (ring->mode & MODE_SLEEP)
        review_sleeping(ring, size != 0);
    batch.lost = take_losses(ring, progress.dropped);
    hand_over(ring, &batch, ring->tail, consume, context);
    return size;
}

uint64_t ring_full_since(const struct ring *ring)
{
    return control_get(ring, CONTROL_FULL_SINCE);
}

void ring_relieve(struct ring *ring)
{
    ring->was_full |= !ring_can_grow(ring);
    if (ring->is_bypassed)
        return;

    /* A thread that may not wait gets all that it can at once. */
    if (ring->arena->options.on_full == ON_FULL_DROP) {
        ring->mode |= MODE_DROP;
        ring_grow(ring, SLICE_RING_LARGEST);
    } else if (ring->buffer.kind >= SLICE_RING_LARGE) {
        ring_grow(ring, SLICE_RING_LARGEST);
    } else {
        ring_grow(ring,
                  ring->buffer.kind == SLICE_RING_SMALL ? SLICE_RING_LARGER : SLICE_RING_SMALL);
    }
    ring_reset(ring);
}

bool ring_is_large(const struct ring *ring)
{
    return ring->buffer.kind >= SLICE_RING_LARGE;
}

void ring_let_sleep(struct ring *ring)
{
    if (ring_is_large(ring))
        ring->mode |= MODE_SLEEP;
    ring->busy_at_ns = monotonic_ns();
    control_set(ring, CONTROL_MODE, ring->mode);
}

void ring_bypass(struct ring *ring)
{
    arena_give_back(ring->arena, ring->buffer);
    ring->buffer = (struct slice){0};
    ring->is_bypassed = true;
    ring_reset(ring);
}
