/*
 * A recipe's stack, as the compiler sees it.
 *
 * A word costs no code until it is used, so `rsp + 8` folds into an operand and a register goes to
 * the payload in one store. Where paths meet, every word is in its slot in the control block.
 */
#pragma once

#include "disasm/stubs/builder.h"
#include "disasm/stubs/layout.h"

/* How the control block's scratch memory is divided. */
enum {
    SCRATCH_WORDS = CONTROL_SCRATCH,
    SCRATCH_VECTOR = SCRATCH_WORDS + 8 * RECIPE_MAX_DEPTH,
    /* For each STEP_TRY that is open, where its bytes begin. */
    SCRATCH_GUARDS = SCRATCH_VECTOR + 64,
    SCRATCH_GUARD_COUNT = (CONTROL_SIZE - SCRATCH_GUARDS) / 8,
};

enum word_kind {
    WORD_CONSTANT, /* `number` */
    WORD_ORIGINAL, /* the program's value of `name`, plus `number`, which fits 32 bits */
    WORD_IN_RAX,   /* at most one word is */
    WORD_IN_SLOT,  /* `number` is its own place in the stack */
};

struct word {
    enum word_kind kind;
    enum cpu_register name;
    int64_t number;
};

struct word_stack {
    struct builder *builder;
    struct word words[RECIPE_MAX_DEPTH];
    size_t depth;
};

static inline void word_push(struct word_stack *stack, struct word word)
{
    stack->words[stack->depth++] = word;
}

static inline void word_push_rax(struct word_stack *stack)
{
    word_push(stack, (struct word){.kind = WORD_IN_RAX});
}

static inline struct word word_pop(struct word_stack *stack)
{
    return stack->words[--stack->depth];
}

/* None of these changes a flag. */

void word_load(const struct word_stack *stack, struct word word, enum cpu_register target);

/* The register that holds the word, which is loaded into `spare` if none does. */
enum cpu_register word_register(const struct word_stack *stack, struct word word,
                                enum cpu_register spare);

/* The memory that the word points at; `spare` as above. */
struct place word_pointee(const struct word_stack *stack, struct word word,
                          enum cpu_register spare);

/* Moves whichever word is in rax to its slot. */
void word_stack_free_rax(struct word_stack *stack);

/* Moves every word to its slot. Uses rdx. */
void word_stack_settle(struct word_stack *stack);

/* For code that only branches reach, where the stack is settled. */
void word_stack_assume_settled(struct word_stack *stack, size_t depth);
