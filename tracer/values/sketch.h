/*
 * A sketch: a recipe and its template, written side by side so that they cannot disagree.
 *
 * Whatever emits bytes also adds the mark that takes them. Every value has a budget, of leaves, of
 * payload and of steps; what lies beyond it prints as `...`.
 */
#pragma once

#include "tracer/expressions/steps.h"
#include "tracer/values/description.h"
#include "tracer/values/inspect.h"

/* What values may spend of a payload. The rest is for the few bytes that no budget counts. */
enum {
    PAYLOAD_ROOM = RECIPE_MAX_PAYLOAD - 12000
};

struct sketch {
    struct steps steps;
    struct buffer template;
    struct value_limits limits;
    /* The value is a result whose registers are already in the payload. */
    bool has_registers;
    bool has_parameters; /* as against the expressions of -A */
    bool points_at_code;

    size_t text_end, text_length_at; /* of the last MARK_TEXT, which may grow */
    unsigned depth;                  /* words on the recipe's stack */
    unsigned nesting, references, derefs;
    bool is_in_struct;
    bool is_in_union; /* so a pointer may be none, and is not followed */
    size_t leaves_left, room, last_step;
};

/* Where a value is: in a location, or behind an address that is on the recipe's stack. */
struct place {
    struct location location;
    uint64_t offset;
    unsigned held; /* the stack's depth just after that address was pushed, or 0 */
};

static inline struct place place_at(struct place place, uint64_t offset)
{
    place.offset += offset;
    return place;
}

/* Keeps the memory, for the next recipe. */
void sketch_restart(struct sketch *sketch);
void sketch_deinit(struct sketch *sketch);

/* Gives the next value its budget, with `room` bytes of payload. */
void sketch_budget(struct sketch *sketch, size_t room);
bool sketch_is_spent(const struct sketch *sketch);
/* Counts a leaf of up to `size` bytes, and returns how many of them there is room for. */
size_t sketch_spend(struct sketch *sketch, size_t size);

/* The template alone. */
void sketch_operand(struct sketch *sketch, uint64_t number, size_t size);
void sketch_mark(struct sketch *sketch, enum mark mark, uint8_t operand);
void sketch_text(struct sketch *sketch, const char *text);
void sketch_argument(struct sketch *sketch, const char *name);
size_t sketch_open_body(struct sketch *sketch);
void sketch_close_body(struct sketch *sketch, size_t opened);

/* The recipe alone. `sketch_hold` makes the top word the address of a place. */
bool place_has(struct place place, uint64_t size);
void sketch_push(struct sketch *sketch, struct place place, size_t size);
void sketch_push_recipe(struct sketch *sketch, struct recipe recipe);
void sketch_pick(struct sketch *sketch, unsigned depth);
void sketch_drop(struct sketch *sketch);
void sketch_emit(struct sketch *sketch, struct place place, size_t size);
void sketch_emit_byte(struct sketch *sketch, uint8_t byte);

static inline struct place sketch_hold(const struct sketch *sketch)
{
    return (struct place){.held = sketch->depth};
}

/* Records a number of `size` bytes. The caller adds the mark that takes it. */
void sketch_fetch(struct sketch *sketch, struct place place, size_t size);
void sketch_number(struct sketch *sketch, enum mark mark, struct place place, size_t size);
/* Pops a count of characters, and then their address. */
void sketch_counted(struct sketch *sketch, size_t character_size);

/* A part that is there only sometimes. The stack is as deep at its end as at its start. */
struct section {
    size_t step, body;
};

/* Prints what the mark, MARK_TRY or MARK_IF_KNOWN, stands for instead if a step fails. */
struct section sketch_open_guard(struct sketch *sketch, enum mark mark);
void sketch_close_guard(struct sketch *sketch, struct section section);
/* Pops a word, and is left out if that is zero. */
struct section sketch_open_optional(struct sketch *sketch);
void sketch_close_optional(struct sketch *sketch, struct section section);
/* Pops a word: the first part is for when it is not zero, and the second for when it is. */
struct section sketch_open_either(struct sketch *sketch);
void sketch_or(struct sketch *sketch, struct section *section);
void sketch_close_either(struct sketch *sketch, struct section section);

struct name {
    const char *text;
    uint64_t value;
    uint32_t mask;
};

struct name_list ARRAY_OF(struct name);

/* The mark for a number that has names. `prefix`, if any, goes before each with `::`. */
void sketch_names(struct sketch *sketch, size_t size, enum naming naming, const struct name *names,
                  size_t count, const char *prefix);
