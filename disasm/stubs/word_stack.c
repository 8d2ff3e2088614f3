#include "disasm/stubs/word_stack.h"

static struct place slot(int64_t index)
{
    return at_control(SCRATCH_WORDS + 8 * (int32_t)index);
}

static bool is_in_own_register(const struct word_stack *stack, struct word word)
{
    return word.kind == WORD_ORIGINAL &&
           builder_original(stack->builder, word.name).kind == PLACE_REGISTER;
}

/* The routine's rsp is not the program's. */
static int32_t offset_from_register(const struct word_stack *stack, struct word word)
{
    return (int32_t)word.number + (word.name == RSP ? routine_depth(stack->builder->red_zone) : 0);
}

static void load_original(const struct word_stack *stack, struct word word,
                          enum cpu_register target)
{
    struct assembler *assembler = stack->builder->assembler;
    int32_t offset = offset_from_register(stack, word);
    enum cpu_register base = word.name;
    if (!is_in_own_register(stack, word) || offset == 0) {
        encode_load(assembler, 8, target, builder_original(stack->builder, word.name));
        base = target;
    }
    if (offset)
        encode(assembler, OPCODE_LEA, 8, target, at(base, offset));
}

void word_load(const struct word_stack *stack, struct word word, enum cpu_register target)
{
    struct assembler *assembler = stack->builder->assembler;
    switch (word.kind) {
    case WORD_CONSTANT:
        encode_constant(assembler, target, (uint64_t)word.number);
        break;
    case WORD_ORIGINAL:
        load_original(stack, word, target);
        break;
    case WORD_IN_RAX:
        if (target != RAX)
            encode_load(assembler, 8, target, in(RAX));
        break;
    case WORD_IN_SLOT:
        encode_load(assembler, 8, target, slot(word.number));
        break;
    }
}

enum cpu_register word_register(const struct word_stack *stack, struct word word,
                                enum cpu_register spare)
{
    if (word.kind == WORD_IN_RAX)
        return RAX;
    if (is_in_own_register(stack, word) && offset_from_register(stack, word) == 0)
        return word.name;
    word_load(stack, word, spare);
    return spare;
}

struct place word_pointee(const struct word_stack *stack, struct word word, enum cpu_register spare)
{
    if (is_in_own_register(stack, word))
        return at(word.name, offset_from_register(stack, word));
    return at(word_register(stack, word, spare), 0);
}

/*
 * Threads that start after the tracer's death share a control block. Only a wide routine tests for
 * that first, so only it may keep anything there.
 */
static void move_to_slot(struct word_stack *stack, size_t index)
{
    stack->builder->needs_wide_frame = true;
    encode_store(stack->builder->assembler, 8, slot((int64_t)index),
                 word_register(stack, stack->words[index], RDX));
    stack->words[index] = (struct word){.kind = WORD_IN_SLOT, .number = (int64_t)index};
}

void word_stack_free_rax(struct word_stack *stack)
{
    for (size_t index = 0; index < stack->depth; index++)
        if (stack->words[index].kind == WORD_IN_RAX)
            move_to_slot(stack, index);
}

void word_stack_settle(struct word_stack *stack)
{
    for (size_t index = 0; index < stack->depth; index++)
        if (stack->words[index].kind != WORD_IN_SLOT)
            move_to_slot(stack, index);
}

void word_stack_assume_settled(struct word_stack *stack, size_t depth)
{
    for (stack->depth = 0; stack->depth < depth;)
        word_push(stack, (struct word){.kind = WORD_IN_SLOT, .number = (int64_t)stack->depth});
}
