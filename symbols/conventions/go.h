/*
 * Go's internal convention, as src/cmd/compile/abi-internal.md describes it.
 *
 * Place every argument, call `go_begin_results`, and place every result. Each value goes wholly
 * in registers, one for each of its scalars, or else wholly in the stack.
 */
#pragma once

#include "symbols/abi.h"

/* Before Go 1.17 there is only the stack. */
struct abi_cursor go_begin_arguments(bool has_registers);
void go_begin_results(struct abi_cursor *cursor, bool has_registers);

struct location go_place(struct abi_cursor *cursor, const struct type *type, struct pool *pool);
