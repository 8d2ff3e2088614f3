/*
 * Instructions: a table-driven decoder of their length, their parts and where they lead.
 *
 * It knows every encoding of 64-bit mode (legacy, VEX, XOP and EVEX) but few meanings, and so is
 * fast enough to sweep a whole module. That is all it takes to move an instruction elsewhere.
 */
#pragma once

#include "symbols/recipe.h"

enum {
    INSTRUCTION_MAX_LENGTH = 15,
    OPCODE_INT3 = 0xcc,
};

enum flow {
    FLOW_ONWARD,
    /* Goes on too, but minds where it runs: `syscall`, `int3`, `ud2`, `pushf` and their kin. */
    FLOW_FIXED,
    FLOW_INDIRECT_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
    /* These have a `target`. */
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_CONDITIONAL,
    FLOW_FIXED_BRANCH, /* `loop`, `jrcxz` and `xbegin` */
};

/* The table that an opcode byte belongs to. */
enum opcode_map {
    MAP_PRIMARY,
    MAP_0F,
    MAP_OTHER, /* 0F 38, 0F 3A, and everything under VEX, XOP or EVEX */
};

enum {
    PREFIX_OPERAND_SIZE = 1,
    PREFIX_ADDRESS_SIZE = 2,
    PREFIX_FS = 4,
    PREFIX_GS = 8,
    PREFIX_REPEAT = 16,
    PREFIX_LOCK = 32,
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

struct instruction {
    uint64_t address;
    /* Where a direct branch leads, or what a rip-relative operand names. */
    uint64_t target;
    const uint8_t *bytes;
    enum flow flow;
    enum opcode_map map;
    uint8_t length, opcode, prefixes, rex;
    uint8_t modrm_offset; /* 0 if it has no ModRM byte */
    /* The immediate, which may be a branch's distance, comes last, after the displacement. */
    uint8_t displacement_size, immediate_size;
    bool is_rip_relative;
};

/* False if the bytes are no instruction, or only the start of one. It keeps a pointer to them. */
MUST_CHECK bool instruction_decode(struct bytes bytes, uint64_t address,
                                   struct instruction *instruction);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->length;
}

static inline bool instruction_is_direct_branch(const struct instruction *instruction)
{
    return instruction->flow >= FLOW_CALL;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

/* Whether the next instruction may run after it, as it does once a call has returned. */
static inline bool instruction_goes_on(const struct instruction *instruction)
{
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_INDIRECT_JUMP &&
           instruction->flow != FLOW_RETURN;
}

bool instruction_is_nop(const struct instruction *instruction);
bool instruction_is_endbr64(const struct instruction *instruction);

/* Sign-extended, and 0 if there is none. */
int64_t instruction_immediate(const struct instruction *instruction);

/* What the ModRM byte of a legacy instruction names. */
struct operands {
    enum register_number reg;
    unsigned extension; /* the same three bits, where they choose the operation */
    bool is_memory;     /* if not, the other operand is the register `base` */
    bool has_base, has_index;
    enum register_number base, index;
    unsigned scale;
    int64_t displacement;
};

struct operands instruction_operands(const struct instruction *instruction);

/* The register that instructions encode as 0 to 15. */
enum register_number register_from_encoding(unsigned encoding);

/*
 * Appends steps that push where an indirect call or jump would go. Its address must be a file
 * address. False, with nothing appended, for the few forms that a recipe cannot follow.
 */
MUST_CHECK bool instruction_add_target_steps(const struct instruction *instruction,
                                             struct steps *steps);
