/*
 * The assembler: x86-64 bytes, appended to one buffer. All zeros is an empty one.
 *
 * The code is position-independent but for its references to the module that it serves. Those are
 * listed, and `assembler_place` fills them in once it is known where the code will lie.
 */
#pragma once

#include "base/array.h"

#include <stdbool.h>

/* A 32-bit field that holds `file_address` less the file address of the field's own end. */
struct module_reference {
    uint64_t file_address;
    uint32_t offset;
};

struct assembler {
    struct buffer code;
    ARRAY(struct module_reference) references;
};

/* In the processor's order. */
enum cpu_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
};

/* 0 to 15 are the low bits of a conditional jump's opcode; the lowest bit negates. */
enum branch {
    BRANCH_IF_BELOW = 0x2,
    BRANCH_IF_NOT_BELOW = 0x3,
    BRANCH_IF_EQUAL = 0x4,
    BRANCH_IF_NOT_EQUAL = 0x5,
    BRANCH_IF_LESS = 0xc,
    BRANCH_ALWAYS = 0x10,
    BRANCH_CALL,
};

void assembler_deinit(struct assembler *assembler);

/* Where the next byte will go. */
static inline uint32_t assembler_offset(const struct assembler *assembler)
{
    return (uint32_t)assembler->code.count;
}

static inline void assemble_bytes(struct assembler *assembler, const void *bytes, size_t size)
{
    ARRAY_APPEND(&assembler->code, (const uint8_t *)bytes, size);
}

/* ASSEMBLE(assembler, 0x0f, 0x31) */
#define ASSEMBLE(assembler, ...)                                                                   \
    assemble_bytes(assembler, (const uint8_t[]){__VA_ARGS__},                                      \
                   sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void assemble_32(struct assembler *assembler, uint32_t value)
{
    assemble_bytes(assembler, &value, sizeof(value));
}

/*
 * Makes the four bytes at `offset` a displacement to `file_address`. If an immediate follows them
 * in the instruction, take its size off `file_address`.
 */
void assembler_refer(struct assembler *assembler, uint32_t offset, uint64_t file_address);

/* A branch with a 32-bit displacement, to the module. */
void assemble_branch_to_module(struct assembler *assembler, enum branch branch,
                               uint64_t file_address);

/* The same to this code. Returns the offset of its displacement, which is yet to be aimed. */
uint32_t assemble_branch(struct assembler *assembler, enum branch branch);
void assembler_aim(struct assembler *assembler, uint32_t displacement, uint32_t target);

/* Pads with int3 to a multiple of `unit`. */
void assemble_alignment(struct assembler *assembler, uint32_t unit);

/* `lea rsp, [rsp + distance]`, which changes no flag. */
void assemble_move_stack(struct assembler *assembler, int32_t distance);

/* `lea target, [rip + ...]` */
void assemble_module_address(struct assembler *assembler, enum cpu_register target,
                             uint64_t file_address);

/*
 * Copies the code to `out`, as it must be to lie at `file_address`, which wraps around if that is
 * below the module. False if a reference is then out of reach.
 */
MUST_CHECK bool assembler_place(const struct assembler *assembler, uint64_t file_address,
                                uint8_t *out);
