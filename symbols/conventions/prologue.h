/*
 * Following an unoptimized prologue from LLVM, which copies each parameter into its stack slot.
 *
 * DWARF names only the slot. The copies show where the bytes were at the entry, whatever the
 * convention: rustc's is not stable, and it hides a closure's first parameter.
 */
#pragma once

#include "symbols/conventions/placing.h"

/* Replaces each `by_dwarf` that names a slot, if the prologue shows where that is filled from. */
void prologue_trace(struct module *module, const struct function *function,
                    struct parameter_list *parameters);
