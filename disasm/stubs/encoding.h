/* Instruction encoding: the few forms of x86-64 that routines are made of. */
#pragma once

#include "disasm/stubs/assembler.h"

/*
 * From the top: a mandatory prefix, 0x0f, the opcode. The names give the operands in Intel's order,
 * with R for the register and M for the place. A group takes its operation in place of a register.
 */
enum opcode {
    OPCODE_ADD_R_M = 0x03,
    OPCODE_OR_R_M = 0x0b,
    OPCODE_AND_R_M = 0x23,
    OPCODE_SUB_R_M = 0x2b,
    OPCODE_XOR_R_M = 0x33,
    OPCODE_CMP_R_M = 0x3b,
    OPCODE_MOVSXD = 0x63,
    OPCODE_BYTE_GROUP = 0x80,
    OPCODE_IMMEDIATE_GROUP = 0x81,
    OPCODE_TEST = 0x85,
    OPCODE_MOV_M_BYTE = 0x88,
    OPCODE_MOV_M_R = 0x89,
    OPCODE_MOV_R_M = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_SHIFT_GROUP = 0xc1,
    OPCODE_MOV_M_IMMEDIATE_BYTE = 0xc6,
    OPCODE_MOV_M_IMMEDIATE = 0xc7,
    OPCODE_SHIFT_BY_CL_GROUP = 0xd3,
    OPCODE_UNARY_GROUP = 0xf7,
    OPCODE_PREFETCH_GROUP = 0x0f0d,
    OPCODE_MOVUPS_M_R = 0x0f11,
    OPCODE_SETCC = 0x0f90,
    OPCODE_STATE_GROUP = 0x0fae,
    OPCODE_IMUL_R_M = 0x0faf,
    OPCODE_MOVZX_BYTE = 0x0fb6,
    OPCODE_MOVZX_WORD = 0x0fb7,
    OPCODE_MOVSX_BYTE = 0x0fbe,
    OPCODE_MOVSX_WORD = 0x0fbf,
    OPCODE_MOVQ_M_XMM = 0x660f7e,
    OPCODE_BASE_GROUP = 0xf30fae,
};

enum group_operation {
    GROUP_AND = 4,
    GROUP_CMP = 7,
    GROUP_SHL = 4,
    GROUP_SHR = 5,
    GROUP_SAR = 7,
    GROUP_TEST = 0,
    GROUP_NOT = 2,
    GROUP_DIV = 6,
    GROUP_IDIV = 7,
    GROUP_PREFETCHW = 1,
    GROUP_FXSAVE = 0,
    GROUP_RDFSBASE = 0,
};

enum place_kind {
    PLACE_REGISTER,
    PLACE_BASED,   /* [base + offset] */
    PLACE_INDEXED, /* [base + index + offset] */
    PLACE_CONTROL, /* gs:[offset] */
    PLACE_THREAD,  /* fs:[base] */
};

/* A register or memory operand. */
struct place {
    enum place_kind kind;
    enum cpu_register base, index;
    int32_t offset;
};

static inline struct place in(enum cpu_register name)
{
    return (struct place){.kind = PLACE_REGISTER, .base = name};
}

static inline struct place at(enum cpu_register base, int32_t offset)
{
    return (struct place){.kind = PLACE_BASED, .base = base, .offset = offset};
}

/* `index` is not RSP. */
static inline struct place at_sum(enum cpu_register base, enum cpu_register index, int32_t offset)
{
    return (struct place){.kind = PLACE_INDEXED, .base = base, .index = index, .offset = offset};
}

static inline struct place at_control(int32_t offset)
{
    return (struct place){.kind = PLACE_CONTROL, .offset = offset};
}

/* `width` is the size of the operands in bytes. The caller appends any immediate. */
void encode(struct assembler *assembler, enum opcode opcode, unsigned width, unsigned name,
            struct place place);

/* None of these changes a flag. A load of 1, 2, 4 or 8 bytes is zero-extended. */
void encode_load(struct assembler *assembler, unsigned size, enum cpu_register target,
                 struct place source);
void encode_store(struct assembler *assembler, unsigned size, struct place target,
                  enum cpu_register source);
void encode_constant(struct assembler *assembler, enum cpu_register target, uint64_t value);
void encode_store_constant(struct assembler *assembler, unsigned size, struct place target,
                           int32_t value);

/* Stores at least the low `size` bytes of a vector register, and at most 64. */
void encode_store_vector(struct assembler *assembler, unsigned size, struct place target,
                         unsigned vector);

void encode_with_constant(struct assembler *assembler, enum group_operation operation,
                          enum cpu_register target, int32_t value);
void encode_shift(struct assembler *assembler, enum group_operation operation,
                  enum cpu_register target, unsigned count);

/* Sets `target` to 1 if `branch` would be taken, and to 0 if not. */
void encode_condition(struct assembler *assembler, enum branch branch, enum cpu_register target);
