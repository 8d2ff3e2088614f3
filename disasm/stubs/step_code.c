/*
 * Steps that read registers and memory, and write the payload.
 *
 * A step may use rax once that is free, and rdx; with the wide frame, rcx, rsi and r11 too. Stores
 * to the record may be wider than what they store: later ones, or the next record, write over that.
 */
#include "disasm/stubs/step_code.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>

enum {
    LARGEST_UNROLLED_COPY = 64,
    X87_REGISTER_COUNT = 8,
    X87_REGISTER_SIZE = 10,
    FXSAVE_ST0 = 32,
    FXSAVE_SIZE = 512,
};

static bool is_general(int64_t number)
{
    return number >= REGISTER_RAX && number <= REGISTER_R15;
}

static bool is_vector(int64_t number)
{
    return number >= REGISTER_XMM0 && number < REGISTER_ST0;
}

static struct word original(int64_t number)
{
    static const enum cpu_register first[] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP};
    enum cpu_register name = number < REGISTER_R8 ? first[number] : (enum cpu_register)number;
    return (struct word){.kind = WORD_ORIGINAL, .name = name};
}

static struct place remembered_word(const struct step *step)
{
    uint64_t index = (uint64_t)step->operand % RECIPE_REMEMBERED_WORDS;
    return at_control(CONTROL_REMEMBERED + 8 * (int32_t)index);
}

/* Frees rax, and pushes the word that the caller is about to put there. */
static struct assembler *push_computed(struct word_stack *stack)
{
    word_stack_free_rax(stack);
    word_push_rax(stack);
    return stack->builder->assembler;
}

static bool push_register(struct word_stack *stack, const struct step *step)
{
    if (is_general(step->operand) && step->size == 0) {
        word_push(stack, original(step->operand));
        return true;
    }

    struct assembler *assembler = push_computed(stack);
    unsigned vector = (unsigned)step->operand - REGISTER_XMM0;
    stack->builder->needs_wide_frame |= step->size != 0;
    if (is_general(step->operand) && step->size < 8) {
        word_load(stack, original(step->operand), RAX);
        encode_shift(assembler, GROUP_SHR, RAX, 8 * step->size);
    } else if (is_vector(step->operand) && step->size == 0) {
        encode(assembler, OPCODE_MOVQ_M_XMM, 8, vector, in(RAX));
    } else if (is_vector(step->operand) && step->size <= 56) {
        encode_store_vector(assembler, step->size + 8, at_control(SCRATCH_VECTOR), vector);
        encode_load(assembler, 8, RAX, at_control(SCRATCH_VECTOR + (int32_t)step->size));
    } else if (step->operand == REGISTER_FS_BASE && step->size == 0 &&
               (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE)) {
        encode(assembler, OPCODE_BASE_GROUP, 8, GROUP_RDFSBASE, in(RAX));
    } else {
        return false;
    }
    return true;
}

static bool push_copy(struct word_stack *stack, uint64_t distance)
{
    if (distance >= stack->depth)
        return false;

    const struct word *word = &stack->words[stack->depth - 1 - distance];
    if (word->kind == WORD_CONSTANT || word->kind == WORD_ORIGINAL) {
        word_push(stack, *word);
        return true;
    }
    struct word before = *word;
    push_computed(stack);
    word_load(stack, before, RAX);
    return true;
}

static void push_errno(struct word_stack *stack, struct label failed)
{
    struct assembler *assembler = push_computed(stack);
    stack->builder->needs_wide_frame = true;
    encode_load(assembler, 8, RAX, at_control(CONTROL_ERRNO_OFFSET));
    encode(assembler, OPCODE_TEST, 8, RAX, in(RAX));
    builder_branch(stack->builder, BRANCH_IF_EQUAL, failed);
    encode(assembler, OPCODE_MOVSXD, 8, RAX, (struct place){.kind = PLACE_THREAD, .base = RAX});
}

static void swap(struct word_stack *stack)
{
    struct word upper = word_pop(stack);
    struct word lower = word_pop(stack);
    if (upper.kind != WORD_IN_SLOT && lower.kind != WORD_IN_SLOT) {
        word_push(stack, upper);
        word_push(stack, lower);
        return;
    }

    /* A word cannot stay in another's slot. */
    word_stack_free_rax(stack);
    word_load(stack, lower, RCX);
    word_load(stack, upper, RAX);
    word_push_rax(stack);
    encode_load(push_computed(stack), 8, RAX, in(RCX));
}

/* Pops an address, and returns what it points at. Anything but the stack may be out of reach. */
static struct place pop_pointee(struct word_stack *stack, bool is_stack, struct label failed)
{
    struct word address = word_pop(stack);
    word_stack_free_rax(stack);
    if (is_stack)
        return word_pointee(stack, address, RAX);

    enum cpu_register name = word_register(stack, address, RAX);
    stack->builder->needs_wide_frame = true;
    encode(stack->builder->assembler, OPCODE_LEA, 8, RDX, at(name, -RECIPE_LOWEST_ADDRESS));
    encode_shift(stack->builder->assembler, GROUP_SHR, RDX, RECIPE_ADDRESS_BITS);
    builder_branch(stack->builder, BRANCH_IF_NOT_EQUAL, failed);
    return at(name, 0);
}

static struct place further(struct place place, uint32_t distance)
{
    place.offset += (int32_t)distance;
    return place;
}

static bool load(struct word_stack *stack, const struct step *step, struct label failed)
{
    if (step->size == 0 || step->size > 8 || (step->size & (step->size - 1)))
        return false;
    struct place source = pop_pointee(stack, step->kind == STEP_LOAD_STACK, failed);
    encode_load(push_computed(stack), step->size, RAX, source);
    return true;
}

/* Byte by byte, so that it reads nothing past the first difference. */
static void compare_string(struct word_stack *stack, const char *text, struct label failed)
{
    struct builder *builder = stack->builder;
    struct place string = pop_pointee(stack, false, failed);
    struct label settled = builder_new_label(builder);
    for (uint32_t index = 0;; index++) {
        encode(builder->assembler, OPCODE_BYTE_GROUP, 1, GROUP_CMP, further(string, index));
        ASSEMBLE(builder->assembler, (uint8_t)text[index]);
        if (!text[index])
            break;
        builder_branch(builder, BRANCH_IF_NOT_EQUAL, settled);
    }
    builder_bind(builder, settled);
    encode_condition(push_computed(stack), BRANCH_IF_EQUAL, RAX);
}

static bool emit_word(struct word_stack *stack, struct word word, uint32_t size)
{
    if (size > 8)
        return false;

    struct assembler *assembler = stack->builder->assembler;
    struct place target = builder_take_payload(stack->builder, size);
    unsigned width = size > 4 ? 8 : 4;
    if (word.kind == WORD_CONSTANT && (width == 4 || word.number == (int32_t)word.number))
        encode_store_constant(assembler, width, target, (int32_t)word.number);
    else
        encode_store(assembler, width, target, word_register(stack, word, RDX));
    return true;
}

/* Reads exactly `size` bytes: the last piece overlaps the one before it. */
static void emit_unrolled(struct builder *builder, struct place source, uint32_t size)
{
    struct place target = builder_take_payload(builder, size);
    uint32_t piece = 8;
    while (piece > size)
        piece /= 2;
    for (uint32_t done = 0; done < size; done += piece) {
        uint32_t offset = LESSER(done, size - piece);
        encode_load(builder->assembler, piece, RDX, further(source, offset));
        encode_store(builder->assembler, piece, further(target, offset), RDX);
    }
}

/* The source is in rsi. */
static void call_copy(struct builder *builder, enum helper helper, uint32_t size)
{
    builder->needs_wide_frame = true;
    builder_settle_writer(builder);
    encode_constant(builder->assembler, RCX, size);
    builder_call(builder, helper);
}

static void emit_memory(struct word_stack *stack, const struct step *step, struct label failed)
{
    if (step->size == 0) {
        word_pop(stack);
        return;
    }
    struct place source = pop_pointee(stack, step->kind == STEP_EMIT_STACK, failed);
    if (step->size <= LARGEST_UNROLLED_COPY) {
        emit_unrolled(stack->builder, source, step->size);
        return;
    }
    encode(stack->builder->assembler, OPCODE_LEA, 8, RSI, source);
    call_copy(stack->builder, HELPER_COPY_BYTES, step->size);
}

static void emit_run(struct word_stack *stack, const struct step *step)
{
    bool is_counted = step->kind == STEP_EMIT_COUNTED;
    struct word count = is_counted ? word_pop(stack) : (struct word){0};
    struct word address = word_pop(stack);
    word_stack_free_rax(stack);
    word_load(stack, address, RSI);
    if (is_counted)
        word_load(stack, count, RAX);
    call_copy(stack->builder, is_counted ? HELPER_COPY_COUNTED : HELPER_COPY_STRING,
              step_run_limit(step));
}

/*
 * `fxsave` is the one way to read the x87 stack that changes nothing, even if that is empty. It
 * writes to the room past the record that `step_working_room` asks for.
 */
static void emit_x87(struct word_stack *stack, uint32_t index, uint32_t size)
{
    struct builder *builder = stack->builder;
    builder->needs_wide_frame = true;
    encode(builder->assembler, OPCODE_LEA, 8, RSI, at(builder->writer, builder->pending + 15));
    encode_with_constant(builder->assembler, GROUP_AND, RSI, -16);
    encode(builder->assembler, OPCODE_STATE_GROUP, 8, GROUP_FXSAVE, at(RSI, 0));
    emit_unrolled(builder, at(RSI, FXSAVE_ST0 + 16 * (int32_t)index), size);
}

static bool emit_register(struct word_stack *stack, const struct step *step)
{
    uint64_t x87_index = (uint64_t)step->operand - REGISTER_ST0;
    if (is_vector(step->operand) && step->size <= RECORD_OVERRUN)
        encode_store_vector(stack->builder->assembler, step->size,
                            builder_take_payload(stack->builder, step->size),
                            (unsigned)step->operand - REGISTER_XMM0);
    else if (x87_index < X87_REGISTER_COUNT && step->size <= X87_REGISTER_SIZE)
        emit_x87(stack, (uint32_t)x87_index, step->size);
    else
        return is_general(step->operand) && emit_word(stack, original(step->operand), step->size);
    return true;
}

bool step_assemble(struct word_stack *stack, const struct step *step, struct label failed)
{
    switch (step->kind) {
    case STEP_CONSTANT:
        word_push(stack, (struct word){.kind = WORD_CONSTANT, .number = step->operand});
        return true;
    case STEP_FILE_ADDRESS:
        assemble_module_address(push_computed(stack), RAX, (uint64_t)step->operand);
        return true;
    case STEP_REGISTER:
        return push_register(stack, step);
    case STEP_PICK:
        return push_copy(stack, (uint64_t)step->operand);
    case STEP_RECALL:
        encode_load(push_computed(stack), 8, RAX, remembered_word(step));
        return true;
    case STEP_ERRNO:
        push_errno(stack, failed);
        return true;
    case STEP_DROP:
        word_pop(stack);
        return true;
    case STEP_SWAP:
        swap(stack);
        return true;
    case STEP_REMEMBER:
        encode_store(stack->builder->assembler, 8, remembered_word(step),
                     word_register(stack, word_pop(stack), RDX));
        return true;
    case STEP_LOAD:
    case STEP_LOAD_STACK:
        return load(stack, step, failed);
    case STEP_ZERO_EXTEND ... STEP_LESS:
        return arithmetic_assemble(stack, step, failed);
    case STEP_STRINGS_EQUAL:
        compare_string(stack, step->text, failed);
        return true;
    case STEP_EMIT:
        return emit_word(stack, word_pop(stack), step->size);
    case STEP_EMIT_REGISTER:
        return emit_register(stack, step);
    case STEP_EMIT_MEMORY:
    case STEP_EMIT_STACK:
        emit_memory(stack, step, failed);
        return true;
    case STEP_EMIT_STRING:
    case STEP_EMIT_COUNTED:
        emit_run(stack, step);
        return true;
    case STEP_CONTEXT:
    case STEP_SKIP:
    case STEP_SKIP_IF_ZERO:
    case STEP_REPEAT:
    case STEP_TRY:
        break;
    }
    return false;
}

uint32_t step_working_room(const struct step *step)
{
    bool is_x87 = step->kind == STEP_EMIT_REGISTER && step->operand >= REGISTER_ST0;
    return is_x87 ? FXSAVE_SIZE + 16 : RECORD_OVERRUN;
}
