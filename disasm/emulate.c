#include "disasm/emulate.h"

enum {
    FLAG_CARRY = 0x001,
    FLAG_PARITY = 0x004,
    FLAG_AUXILIARY = 0x010,
    FLAG_ZERO = 0x040,
    FLAG_SIGN = 0x080,
    FLAG_OVERFLOW = 0x800,
    ARITHMETIC_FLAGS = 0x8d5,
};

/* The first eight are in the order of their opcodes. */
enum operation {
    OPERATION_ADD,
    OPERATION_OR,
    OPERATION_ADD_WITH_CARRY,
    OPERATION_SUBTRACT_WITH_BORROW,
    OPERATION_AND,
    OPERATION_SUBTRACT,
    OPERATION_XOR,
    OPERATION_COMPARE,
    OPERATION_TEST,
};

/* One instruction under way. Each kind does whatever can fail before it changes anything. */
struct execution {
    const struct instruction *instruction;
    const struct processor *processor;
    struct user_regs_struct *registers;
    struct operands operands;
    unsigned size; /* of its operands: 4 or 8 */
    uint64_t next;
};

typedef bool executor(struct execution *execution);

static unsigned long long *register_in(struct user_regs_struct *all, enum register_number number)
{
    unsigned long long *const by_number[] = {
        &all->rax, &all->rdx, &all->rcx, &all->rbx, &all->rsi, &all->rdi, &all->rbp, &all->rsp,
        &all->r8,  &all->r9,  &all->r10, &all->r11, &all->r12, &all->r13, &all->r14, &all->r15,
    };
    return by_number[number];
}

static uint64_t truncated(const struct execution *execution, uint64_t value)
{
    return execution->size == 8 ? value : (uint32_t)value;
}

static void set_register(struct execution *execution, enum register_number number, uint64_t value)
{
    *register_in(execution->registers, number) = truncated(execution, value);
}

static enum register_number register_in_opcode(const struct instruction *instruction)
{
    return register_from_encoding((instruction->opcode & 7) | (instruction->rex & REX_B ? 8 : 0));
}

static uint64_t effective_address(const struct execution *execution)
{
    const struct operands *operands = &execution->operands;
    if (execution->instruction->is_rip_relative)
        return execution->instruction->target;

    uint64_t address = operands->displacement;
    if (operands->has_base)
        address += *register_in(execution->registers, operands->base);
    if (operands->has_index)
        address += *register_in(execution->registers, operands->index) * operands->scale;
    return address;
}

static bool load(const struct execution *execution, uint64_t address, size_t size, uint64_t *value)
{
    const struct processor *processor = execution->processor;
    *value = 0;
    return processor->read && processor->read(processor->context, address, value, size);
}

/* The operand that may be memory. */
static bool read_operand(const struct execution *execution, size_t size, uint64_t *value)
{
    if (!execution->operands.is_memory) {
        *value = *register_in(execution->registers, execution->operands.base);
        return true;
    }
    uint64_t segment =
        execution->instruction->prefixes & PREFIX_FS ? execution->registers->fs_base : 0;
    return load(execution, segment + effective_address(execution), size, value);
}

bool emulate_push(const struct processor *processor, uint64_t value)
{
    uint64_t top = processor->registers->rsp - sizeof(value);
    if (!processor->write || !processor->write(processor->context, top, &value, sizeof(value)))
        return false;
    processor->registers->rsp = top;
    return true;
}

static bool pop(struct execution *execution, uint64_t *value)
{
    if (!load(execution, execution->registers->rsp, sizeof(*value), value))
        return false;
    execution->registers->rsp += sizeof(*value);
    return true;
}

/* `condition` is the low four bits of the opcode, of which the lowest negates. */
static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool is_less = !(flags & FLAG_SIGN) != !(flags & FLAG_OVERFLOW);
    const bool holds[] = {
        flags & FLAG_OVERFLOW,
        flags & FLAG_CARRY,
        flags & FLAG_ZERO,
        flags & (FLAG_CARRY | FLAG_ZERO),
        flags & FLAG_SIGN,
        flags & FLAG_PARITY,
        is_less,
        is_less || flags & FLAG_ZERO,
    };
    return holds[condition >> 1] != (condition & 1);
}

static bool execute_nothing(struct execution *execution)
{
    (void)execution;
    return true;
}

static bool execute_branch(struct execution *execution)
{
    const struct instruction *instruction = execution->instruction;
    uint64_t target = instruction->target;
    if (!instruction_is_direct_branch(instruction) && !read_operand(execution, 8, &target))
        return false;
    if (instruction_is_call(instruction) && !emulate_push(execution->processor, execution->next))
        return false;
    if (instruction->flow != FLOW_CONDITIONAL ||
        condition_holds(instruction->opcode & 15, execution->registers->eflags))
        execution->next = target;
    return true;
}

/* `loopne`, `loope`, `loop` and `jrcxz`. */
static bool execute_loop(struct execution *execution)
{
    struct user_regs_struct *registers = execution->registers;
    unsigned kind = execution->instruction->opcode & 3;
    bool is_zero = registers->eflags & FLAG_ZERO;
    if (kind == 3 ? registers->rcx == 0 : --registers->rcx != 0 && (kind == 2 || kind == is_zero))
        execution->next = execution->instruction->target;
    return true;
}

static bool execute_return(struct execution *execution)
{
    if (!pop(execution, &execution->next))
        return false;
    execution->registers->rsp += (uint16_t)instruction_immediate(execution->instruction);
    return true;
}

static bool execute_push(struct execution *execution)
{
    const struct instruction *instruction = execution->instruction;
    if (!instruction->modrm_offset)
        return emulate_push(execution->processor,
                            *register_in(execution->registers, register_in_opcode(instruction)));
    uint64_t value;
    return read_operand(execution, 8, &value) && emulate_push(execution->processor, value);
}

static bool execute_pop(struct execution *execution)
{
    uint64_t value;
    if (!pop(execution, &value))
        return false;
    *register_in(execution->registers, register_in_opcode(execution->instruction)) = value;
    return true;
}

static bool execute_load(struct execution *execution)
{
    uint64_t value;
    if (!read_operand(execution, execution->size, &value))
        return false;
    set_register(execution, execution->operands.reg, value);
    return true;
}

static bool execute_copy(struct execution *execution)
{
    set_register(execution, execution->operands.base,
                 *register_in(execution->registers, execution->operands.reg));
    return true;
}

static bool execute_load_immediate(struct execution *execution)
{
    const struct instruction *instruction = execution->instruction;
    set_register(execution,
                 instruction->modrm_offset ? execution->operands.base
                                           : register_in_opcode(instruction),
                 instruction_immediate(instruction));
    return true;
}

static bool execute_load_address(struct execution *execution)
{
    set_register(execution, execution->operands.reg, effective_address(execution));
    return true;
}

/* Sets the flags, and returns the result. */
static uint64_t calculate(struct execution *execution, enum operation operation, uint64_t left,
                          uint64_t right)
{
    struct user_regs_struct *registers = execution->registers;
    uint64_t carry = registers->eflags & FLAG_CARRY;
    uint64_t result = 0, carries = 0; /* out of each bit */
    switch (operation) {
    case OPERATION_ADD:
    case OPERATION_ADD_WITH_CARRY:
        result = left + right + (operation == OPERATION_ADD_WITH_CARRY ? carry : 0);
        carries = (left & right) | ((left | right) & ~result);
        break;
    case OPERATION_SUBTRACT:
    case OPERATION_SUBTRACT_WITH_BORROW:
    case OPERATION_COMPARE:
        result = left - right - (operation == OPERATION_SUBTRACT_WITH_BORROW ? carry : 0);
        carries = (~left & right) | ((~left | right) & result);
        break;
    case OPERATION_OR:
        result = left | right;
        break;
    case OPERATION_AND:
    case OPERATION_TEST:
        result = left & right;
        break;
    case OPERATION_XOR:
        result = left ^ right;
        break;
    }
    unsigned top = 8 * execution->size - 1;
    registers->eflags &= ~(uint64_t)ARITHMETIC_FLAGS;
    registers->eflags |=
        (carries >> top & 1 ? FLAG_CARRY : 0) |
        (__builtin_parity((uint8_t)result) ? 0 : FLAG_PARITY) | (carries & 8 ? FLAG_AUXILIARY : 0) |
        (truncated(execution, result) ? 0 : FLAG_ZERO) | (result >> top & 1 ? FLAG_SIGN : 0) |
        ((carries ^ carries << 1) >> top & 1 ? FLAG_OVERFLOW : 0);
    return result;
}

static enum operation operation_of(const struct instruction *instruction)
{
    if (instruction->opcode == 0x85)
        return OPERATION_TEST;
    return instruction->immediate_size ? instruction_operands(instruction).extension
                                       : instruction->opcode >> 3U;
}

static bool execute_arithmetic(struct execution *execution)
{
    const struct instruction *instruction = execution->instruction;
    const struct operands *operands = &execution->operands;
    uint64_t first;
    if (!read_operand(execution, execution->size, &first))
        return false;
    uint64_t second = instruction->immediate_size
                          ? (uint64_t)instruction_immediate(instruction)
                          : *register_in(execution->registers, operands->reg);

    enum operation operation = operation_of(instruction);
    bool is_reversed = !instruction->immediate_size && instruction->opcode & 2;
    uint64_t result =
        calculate(execution, operation, is_reversed ? second : first, is_reversed ? first : second);
    if (operation < OPERATION_COMPARE)
        set_register(execution, is_reversed ? operands->reg : operands->base, result);
    return true;
}

/* Only the stack is ever written: another store might race with the threads that run on. */
static executor *executor_for_data(const struct instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    if ((opcode & 0xf0) == 0x50)
        return opcode & 8 ? execute_pop : execute_push;
    if ((opcode & 0xf8) == 0xb8)
        return execute_load_immediate;
    if (!instruction->modrm_offset)
        return NULL;

    struct operands operands = instruction_operands(instruction);
    if (opcode < 0x40 && (opcode & 7) == 3)
        return execute_arithmetic;
    if ((opcode < 0x40 && (opcode & 7) == 1) || opcode == 0x81 || opcode == 0x83 || opcode == 0x85)
        return operands.is_memory && operation_of(instruction) < OPERATION_COMPARE
                   ? NULL
                   : execute_arithmetic;
    switch (opcode) {
    case 0x89:
        return operands.is_memory ? NULL : execute_copy;
    case 0x8b:
        return execute_load;
    case 0x8d:
        return operands.is_memory ? execute_load_address : NULL;
    case 0xc7:
        return operands.is_memory ? NULL : execute_load_immediate;
    case 0xff:
        return operands.extension == 6 ? execute_push : NULL;
    default:
        return NULL;
    }
}

static executor *executor_for(const struct instruction *instruction)
{
    if (instruction->prefixes & PREFIX_LOCK)
        return NULL;
    if (instruction_is_nop(instruction) || instruction_is_endbr64(instruction))
        return execute_nothing;
    /* Linkers pad direct calls with prefixes that mean nothing there. */
    if (instruction_is_direct_branch(instruction) && instruction->flow != FLOW_FIXED_BRANCH)
        return execute_branch;
    if (instruction->map != MAP_PRIMARY ||
        instruction->prefixes & (PREFIX_ADDRESS_SIZE | PREFIX_GS) ||
        (instruction->prefixes & PREFIX_OPERAND_SIZE && !(instruction->rex & REX_W)))
        return NULL;

    switch (instruction->flow) {
    case FLOW_ONWARD:
        return executor_for_data(instruction);
    case FLOW_FIXED:
        return NULL;
    case FLOW_RETURN:
        return execute_return;
    case FLOW_FIXED_BRANCH:
        /* On AMD's processors a repeat prefix changes the condition of `loope`. */
        return instruction->modrm_offset || instruction->prefixes ? NULL : execute_loop;
    case FLOW_INDIRECT_CALL:
    case FLOW_INDIRECT_JUMP:
    case FLOW_CALL:
    case FLOW_JUMP:
    case FLOW_CONDITIONAL:
        break;
    }
    return execute_branch;
}

bool emulate_knows(const struct instruction *instruction)
{
    return executor_for(instruction) != NULL;
}

bool emulate(const struct instruction *instruction, struct processor *processor)
{
    executor *execute = executor_for(instruction);
    if (!execute)
        return false;

    struct execution execution = {
        .instruction = instruction,
        .processor = processor,
        .registers = processor->registers,
        .size = instruction->rex & REX_W ? 8 : 4,
        .next = instruction_end(instruction),
    };
    if (instruction->modrm_offset)
        execution.operands = instruction_operands(instruction);
    if (!execute(&execution))
        return false;
    processor->registers->rip = execution.next;
    return true;
}
