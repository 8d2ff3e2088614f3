/* Well-formed random recipes, which use every kind of step. */
#pragma once

#include "tests/unit/events/rig.h"

struct generator {
    uint64_t *seed;
    /* Words worth computing on: edge cases, and pointers both good and bad. */
    struct addresses words;
    unsigned vector_size;
    struct steps steps;
    /* Inside a STEP_TRY or a condition. */
    bool may_fail;
};

static inline uint32_t below(const struct generator *generator, uint64_t bound)
{
    return (uint32_t)random_below(generator->seed, bound);
}

static inline uint64_t random_word(const struct generator *generator)
{
    return generator->words.items[below(generator, generator->words.count)];
}

static inline size_t add(struct generator *generator, enum step_kind kind, uint32_t size,
                         int64_t operand)
{
    ARRAY_PUSH(&generator->steps, (struct step){kind, size, {operand}});
    return generator->steps.count - 1;
}

/* Makes the step at `index` reach over all that were added since. */
static inline void reach_here(struct generator *generator, size_t index)
{
    generator->steps.items[index].operand = (int64_t)(generator->steps.count - index - 1);
}

static inline void add_stack_address(struct generator *generator)
{
    add(generator, STEP_REGISTER, 0, REGISTER_RSP);
    add(generator, STEP_CONSTANT, 0, below(generator, 200));
    add(generator, STEP_ADD, 0, 0);
}

static inline void add_leaf(struct generator *generator)
{
    unsigned choice = below(generator, 16);
    if (choice < 7) {
        add(generator, STEP_REGISTER, choice ? 0 : below(generator, 8), below(generator, 16));
    } else if (choice < 11) {
        add(generator, STEP_CONSTANT, 0, (int64_t)random_word(generator));
    } else if (choice == 11) {
        add(generator, STEP_REGISTER, 8 * below(generator, generator->vector_size / 8),
            REGISTER_XMM0 + below(generator, 16));
    } else if (choice == 12) {
        add(generator, STEP_FILE_ADDRESS, 0, below(generator, 8));
    } else if (choice == 13) {
        add(generator, STEP_RECALL, 0, 0);
    } else if (choice == 14) {
        add_stack_address(generator);
        add(generator, STEP_LOAD_STACK, 1 << below(generator, 4), 0);
    } else if (generator->may_fail && below(generator, 2)) {
        add(generator, STEP_ERRNO, 0, 0);
    } else {
        add(generator, STEP_REGISTER, 0, REGISTER_FS_BASE);
    }
}

static inline void add_expression(struct generator *generator, unsigned depth);

static inline void add_binary(struct generator *generator, unsigned depth)
{
    enum step_kind kind = STEP_ADD + below(generator, STEP_LESS - STEP_ADD + 1);
    if (!generator->may_fail && (kind == STEP_DIVIDE || kind == STEP_REMAINDER))
        kind = STEP_LESS;
    bool may_be_double = kind >= STEP_EQUAL || below(generator, 8) == 0;
    add_expression(generator, depth);
    if (below(generator, 6))
        add_expression(generator, depth);
    else
        add(generator, STEP_PICK, 0, 0);
    if (below(generator, 4) == 0)
        add(generator, STEP_SWAP, 0, 0);
    add(generator, kind, 0, below(generator, may_be_double ? 3 : 2));
}

static inline void add_choice(struct generator *generator, unsigned depth,
                              void (*add_branch)(struct generator *, unsigned))
{
    add_expression(generator, depth);
    size_t to_second = add(generator, STEP_SKIP_IF_ZERO, 0, 0);
    add_branch(generator, depth);
    size_t to_end = add(generator, STEP_SKIP, 0, 0);
    reach_here(generator, to_second);
    add_branch(generator, depth);
    reach_here(generator, to_end);
}

/* Adds 3, 2 and 1 to a word. */
static inline void add_loop(struct generator *generator, unsigned depth)
{
    add_expression(generator, depth);
    struct recipe loop = RECIPE(STEP(CONSTANT, .operand = 3), STEP(SWAP), STEP(PICK, .operand = 1),
                                STEP(ADD), STEP(SWAP), STEP(CONSTANT, .operand = 1), STEP(SUBTRACT),
                                STEP(PICK), STEP(REPEAT, .operand = 7), STEP(DROP));
    ARRAY_APPEND(&generator->steps, loop.items, loop.count);
}

static inline void add_expression(struct generator *generator, unsigned depth)
{
    static const char *const texts[] = {"", "a", "aa", "aaa"};
    unsigned choice = depth ? below(generator, generator->may_fail ? 12 : 10) : 0;
    if (choice < 3) {
        add_leaf(generator);
    } else if (choice < 6) {
        add_binary(generator, depth - 1);
    } else if (choice < 8) {
        add_expression(generator, depth - 1);
        add(generator, STEP_ZERO_EXTEND + below(generator, choice == 6 ? 2 : 6),
            1 + below(generator, 8), 0);
    } else if (choice == 8) {
        add_choice(generator, depth - 1, add_expression);
    } else if (choice == 9) {
        add_loop(generator, depth - 1);
    } else {
        add_leaf(generator);
        if (choice == 10)
            add(generator, STEP_LOAD, 1 << below(generator, 4), 0);
        else
            ARRAY_PUSH(&generator->steps, STEP(STRINGS_EQUAL, .text = texts[below(generator, 4)]));
    }
}

static inline void add_register_emission(struct generator *generator)
{
    unsigned choice = below(generator, 8);
    if (choice < 4)
        add(generator, STEP_EMIT_REGISTER, 1 + below(generator, 8), below(generator, 16));
    else if (choice < 7)
        add(generator, STEP_EMIT_REGISTER, 1 + below(generator, generator->vector_size),
            REGISTER_XMM0 + below(generator, 16));
    else
        add(generator, STEP_EMIT_REGISTER, 10, REGISTER_ST0 + below(generator, 2));
}

static inline void add_emissions(struct generator *generator, unsigned depth);

/* Sometimes it replaces a word from outside, which a failure must put back. */
static inline void add_guard(struct generator *generator, unsigned depth)
{
    bool could_fail = generator->may_fail;
    add_leaf(generator);
    size_t guard = add(generator, STEP_TRY, 0, 0);
    generator->may_fail = true;
    if (below(generator, 8) == 0)
        add(generator, STEP_LOAD, 8, 0);
    add_emissions(generator, depth);
    generator->may_fail = could_fail;
    reach_here(generator, guard);
    add(generator, STEP_EMIT, 8, 0);
}

static inline void add_emission(struct generator *generator, unsigned depth)
{
    unsigned choice = below(generator, depth ? 12 : 9);
    if (choice < 2) {
        add_register_emission(generator);
    } else if (choice < 5) {
        add_expression(generator, below(generator, 4));
        if (below(generator, 8))
            add(generator, STEP_EMIT, 1 + below(generator, 8), 0);
        else
            add(generator, STEP_REMEMBER, 0, 1);
    } else if (choice == 5) {
        add_stack_address(generator);
        add(generator, STEP_EMIT_STACK, below(generator, 100), 0);
    } else if (choice < 9) {
        bool is_memory = choice == 8 && generator->may_fail;
        add_leaf(generator);
        if (choice == 6)
            add_leaf(generator);
        add(generator,
            choice == 6 ? STEP_EMIT_COUNTED : (is_memory ? STEP_EMIT_MEMORY : STEP_EMIT_STRING),
            below(generator, below(generator, 2) ? 12 : 100), 0);
    } else if (choice == 9) {
        add_choice(generator, depth - 1, add_emissions);
    } else {
        add_guard(generator, depth - 1);
    }
}

static inline void add_emissions(struct generator *generator, unsigned depth)
{
    for (unsigned count = below(generator, 4); count > 0; count--)
        add_emission(generator, depth);
}
