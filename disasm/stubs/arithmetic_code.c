/* The code of the steps that only compute. The left operand is in rax, the right one in rcx. */
#include "disasm/stubs/step_code.h"

/* Leaves room for the frame and for the size of what is read there. */
enum {
    LARGEST_FOLDED_OFFSET = 1 << 30
};

static bool fold(struct word_stack *stack, const struct step *step, struct word left,
                 struct word right)
{
    uint64_t result;
    if (left.kind != WORD_CONSTANT || right.kind != WORD_CONSTANT ||
        !step_compute(step, (uint64_t)left.number, (uint64_t)right.number, &result))
        return false;
    word_push(stack, (struct word){.kind = WORD_CONSTANT, .number = (int64_t)result});
    return true;
}

static bool is_small(int64_t number)
{
    return number > -LARGEST_FOLDED_OFFSET && number < LARGEST_FOLDED_OFFSET;
}

/* Addresses are mostly made so, and this way needs no flags. */
static bool add_offset(struct word_stack *stack, const struct step *step, struct word left,
                       struct word right)
{
    if ((step->kind != STEP_ADD && step->kind != STEP_SUBTRACT) || step_takes_doubles(step) ||
        right.kind != WORD_CONSTANT || !is_small(right.number))
        return false;

    int64_t offset = step->kind == STEP_ADD ? right.number : -right.number;
    if (left.kind == WORD_ORIGINAL && is_small(left.number + offset)) {
        left.number += offset;
        word_push(stack, left);
        return true;
    }
    word_stack_free_rax(stack);
    word_load(stack, left, RAX);
    encode(stack->builder->assembler, OPCODE_LEA, 8, RAX, at(RAX, (int32_t)offset));
    word_push_rax(stack);
    return true;
}

static void assemble_extension(struct builder *builder, const struct step *step)
{
    struct assembler *assembler = builder->assembler;
    bool is_signed = step->kind == STEP_SIGN_EXTEND;
    unsigned size = step->size;
    if (size == 0 || size >= 8)
        return;

    if (size & (size - 1)) {
        builder->needs_wide_frame = true;
        encode_shift(assembler, GROUP_SHL, RAX, 64 - 8 * size);
        encode_shift(assembler, is_signed ? GROUP_SAR : GROUP_SHR, RAX, 64 - 8 * size);
    } else if (is_signed) {
        enum opcode opcode = size == 1 ? OPCODE_MOVSX_BYTE : OPCODE_MOVSX_WORD;
        encode(assembler, size == 4 ? OPCODE_MOVSXD : opcode, 8, RAX, in(RAX));
    } else {
        encode_load(assembler, size, RAX, in(RAX));
    }
}

/* False for the remainder of doubles, which there is not. */
static bool assemble_floating_point(struct builder *builder, const struct step *step)
{
    static const enum helper helpers[STEP_REMAINDER] = {
        [STEP_FLOAT_TO_DOUBLE] = HELPER_FLOAT_TO_DOUBLE,
        [STEP_DOUBLE_TO_FLOAT] = HELPER_DOUBLE_TO_FLOAT,
        [STEP_SIGNED_TO_DOUBLE] = HELPER_SIGNED_TO_DOUBLE,
        [STEP_DOUBLE_TO_SIGNED] = HELPER_DOUBLE_TO_SIGNED,
        [STEP_ADD] = HELPER_ADD,
        [STEP_SUBTRACT] = HELPER_SUBTRACT,
        [STEP_MULTIPLY] = HELPER_MULTIPLY,
        [STEP_DIVIDE] = HELPER_DIVIDE,
    };
    if (step->kind == STEP_REMAINDER)
        return false;
    builder->needs_wide_frame = true;
    builder_call(builder, helpers[step->kind]);
    builder_branch(builder, BRANCH_IF_BELOW, builder->ask_tracer);
    return true;
}

static bool assemble_unary(struct builder *builder, const struct step *step)
{
    if (step->kind != STEP_ZERO_EXTEND && step->kind != STEP_SIGN_EXTEND)
        return assemble_floating_point(builder, step);
    assemble_extension(builder, step);
    return true;
}

static void assemble_division(struct builder *builder, const struct step *step, struct label failed)
{
    struct assembler *assembler = builder->assembler;
    encode(assembler, OPCODE_TEST, 8, RCX, in(RCX));
    builder_branch(builder, BRANCH_IF_EQUAL, failed);
    if (step->operand == NUMBER_SIGNED) {
        /* The lowest integer over -1 would trap. */
        encode_with_constant(assembler, GROUP_CMP, RCX, -1);
        builder_branch(builder, BRANCH_IF_EQUAL, builder->ask_tracer);
        ASSEMBLE(assembler, 0x48, 0x99); /* cqo */
        encode(assembler, OPCODE_UNARY_GROUP, 8, GROUP_IDIV, in(RCX));
    } else {
        encode_constant(assembler, RDX, 0);
        encode(assembler, OPCODE_UNARY_GROUP, 8, GROUP_DIV, in(RCX));
    }
    if (step->kind == STEP_REMAINDER)
        encode_load(assembler, 8, RAX, in(RDX));
}

static void assemble_comparison(struct builder *builder, const struct step *step)
{
    enum branch less = step->operand == NUMBER_SIGNED || step->operand == NUMBER_DOUBLE
                           ? BRANCH_IF_LESS
                           : BRANCH_IF_BELOW;
    if (step_takes_doubles(step))
        builder_call(builder, HELPER_ORDER_DOUBLES);
    encode(builder->assembler, OPCODE_CMP_R_M, 8, RAX, in(RCX));
    encode_condition(builder->assembler, step->kind == STEP_EQUAL ? BRANCH_IF_EQUAL : less, RAX);
}

static bool assemble_binary(struct builder *builder, const struct step *step, struct label failed)
{
    static const enum opcode opcodes[STEP_LESS] = {
        [STEP_ADD] = OPCODE_ADD_R_M,       [STEP_SUBTRACT] = OPCODE_SUB_R_M,
        [STEP_MULTIPLY] = OPCODE_IMUL_R_M, [STEP_AND] = OPCODE_AND_R_M,
        [STEP_OR] = OPCODE_OR_R_M,         [STEP_XOR] = OPCODE_XOR_R_M,
    };
    static const enum group_operation shifts[STEP_LESS] = {
        [STEP_SHIFT_LEFT] = GROUP_SHL,
        [STEP_SHIFT_RIGHT] = GROUP_SHR,
        [STEP_SHIFT_RIGHT_SIGNED] = GROUP_SAR,
    };

    builder->needs_wide_frame = true;
    if (step->kind == STEP_EQUAL || step->kind == STEP_LESS)
        assemble_comparison(builder, step);
    else if (step_takes_doubles(step))
        return assemble_floating_point(builder, step);
    else if (opcodes[step->kind])
        encode(builder->assembler, opcodes[step->kind], 8, RAX, in(RCX));
    else if (shifts[step->kind])
        encode(builder->assembler, OPCODE_SHIFT_BY_CL_GROUP, 8, shifts[step->kind], in(RAX));
    else
        assemble_division(builder, step, failed);
    return true;
}

bool arithmetic_assemble(struct word_stack *stack, const struct step *step, struct label failed)
{
    bool is_binary = step_effect(step->kind).pops == 2;
    struct word right = is_binary ? word_pop(stack) : (struct word){.kind = WORD_CONSTANT};
    struct word left = word_pop(stack);
    if (fold(stack, step, left, right) || add_offset(stack, step, left, right))
        return true;

    word_stack_free_rax(stack);
    if (is_binary)
        word_load(stack, right, RCX);
    word_load(stack, left, RAX);
    word_push_rax(stack);
    return is_binary ? assemble_binary(stack->builder, step, failed)
                     : assemble_unary(stack->builder, step);
}
