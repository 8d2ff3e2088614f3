#include "tracer/views/fold.h"

#include "base/hash.h"

#include <stdbool.h>

enum {
    LONGEST_PERIOD = 8,
    LEAST_ROUNDS = 6
};

void fold_deinit(struct fold *fold)
{
    ARRAY_FREE(&fold->levels);
    ARRAY_FREE(&fold->calls);
}

static void fold_push_level(struct fold *fold)
{
    size_t base = fold->calls.count;
    ARRAY_PUSH(&fold->levels,
               (struct fold_level){.start = fold->text->length, .base = base, .first = base});
}

void fold_enter(struct fold *fold)
{
    if (!fold->levels.count)
        fold_push_level(fold);
    fold_push_level(fold);
}

/* Inserts the line for the level's run. Only the calls after that line can begin another. */
static void fold_end_run(struct fold *fold, struct fold_level *level)
{
    if (!level->run.period)
        return;
    struct text *text = fold->text;
    size_t end = text->length;
    fold->describe(fold->context, &level->run);
    size_t size = text->length - end;
    SCOPED_FREE char *line = memory_copy(text->bytes + end, size);
    char *place = text->bytes + level->run_start;
    memmove(place + size, place, end - level->run_start);
    memcpy(place, line, size);

    level->first += level->run.period;
    level->run.period = 0;
    for (size_t i = level->first; i < fold->calls.count; i++)
        fold->calls.items[i].start += size;
}

/* Takes back every round of the level's run but the first. */
static void fold_take_back(struct fold *fold, struct fold_level *level, const struct event *exit)
{
    struct folded_run *run = &level->run;
    size_t second = level->first + run->period;
    run->rounds += (fold->calls.count - second) / run->period;
    for (size_t i = second; i < fold->calls.count; i++)
        run->duration_ns += fold->calls.items[i].duration_ns;
    run->function = exit->function;
    run->depth = exit->depth;
    fold->text->length = level->run_start = fold->calls.items[second].start;
    fold->calls.count = second;
}

/* Whether the last `count` calls each have the shape of the one `period` before. */
static bool fold_repeats(const struct fold *fold, size_t period, size_t count)
{
    for (size_t i = fold->calls.count - 1; count--; i--) {
        if (fold->calls.items[i].shape != fold->calls.items[i - period].shape)
            return false;
    }
    return true;
}

static void fold_seek_run(struct fold *fold, struct fold_level *level, const struct event *exit)
{
    size_t calls = fold->calls.count - level->first;
    for (size_t period = 1; period <= LESSER(LONGEST_PERIOD, calls / LEAST_ROUNDS); period++) {
        if (fold_repeats(fold, period, period * (LEAST_ROUNDS - 1))) {
            level->first = fold->calls.count - period * LEAST_ROUNDS;
            level->run = (struct folded_run){.period = period};
            fold_take_back(fold, level, exit);
            return;
        }
    }
}

void fold_exit(struct fold *fold, const struct event *exit, uint64_t identity)
{
    if (fold->levels.count < 2) {
        fold_settle(fold);
        return;
    }
    struct fold_level *callee = &fold->levels.items[--fold->levels.count], *caller = callee - 1;
    fold_end_run(fold, callee);
    fold->calls.count = callee->base;
    uint64_t shape = hash_mix(callee->shape, identity);
    uint64_t duration_ns = exit->kind == EVENT_EXIT ? exit->duration_ns : 0;
    ARRAY_PUSH(&fold->calls, (struct fold_call){shape, duration_ns, callee->start});
    caller->shape = hash_mix(caller->shape, shape);

    size_t period = caller->run.period;
    if (!period)
        fold_seek_run(fold, caller, exit);
    else if (!fold_repeats(fold, period, 1))
        fold_end_run(fold, caller);
    else if (fold->calls.count == caller->first + 2 * period)
        fold_take_back(fold, caller, exit);
}

void fold_settle(struct fold *fold)
{
    /* Innermost first, so that no line moves the place of one still to come. */
    while (fold->levels.count)
        fold_end_run(fold, &fold->levels.items[--fold->levels.count]);
    fold->calls.count = 0;
}
