/* Relocation: a copy of an instruction that does at another address what it did at its own. */
#pragma once

#include "disasm/instruction.h"

enum {
    RELOCATED_MAX_SIZE = 48
};

/*
 * Writes, for `address`, a copy that ends by jumping to wherever the original would go next, and
 * returns its size; or 0 if something is out of a rel32's reach. A call pushes the original return
 * address. This is for a debugger's own int3: a plan makes its own copies.
 */
size_t relocate_alone(const struct instruction *instruction, uint64_t address,
                      uint8_t out[RELOCATED_MAX_SIZE]);
