/*
 * Emulation of the instructions that probes usually stand on: every near branch, `ret`, nops,
 * `push`, `pop`, and the moves and arithmetic of a prologue.
 *
 * An instruction is done whole or not at all, so one that would fault can be left to the thread.
 */
#pragma once

#include "disasm/instruction.h"

#include <sys/user.h>

struct processor {
    struct user_regs_struct *registers;
    /* All or nothing, and they must refuse what the thread itself could not do. May be NULL. */
    bool (*read)(void *context, uint64_t address, void *out, size_t size);
    bool (*write)(void *context, uint64_t address, const void *bytes, size_t size);
    void *context;
};

/* Whether `emulate` knows it, and so can fail only for want of memory. */
bool emulate_knows(const struct instruction *instruction);

/* What `push` does. False, with nothing changed, if the stack cannot be written. */
MUST_CHECK bool emulate_push(const struct processor *processor, uint64_t value);

/* Runs an instruction that was decoded at rip. False, with nothing changed, if it cannot. */
MUST_CHECK bool emulate(const struct instruction *instruction, struct processor *processor);
