/*
 * rustc's own convention: a scalar or a pair of scalars goes in registers, any other value of up to
 * 8 bytes goes as an integer, and the rest go by reference.
 *
 * It is not stable. What differs between releases is lost, except where a test has shown it.
 */
#pragma once

#include "symbols/abi.h"

/* The 63 of "rustc version 1.63.0", or 0 for another compiler. */
long rust_release(const char *producer);

struct location rust_place_result(struct abi_cursor *cursor, const struct type *type, long release,
                                  struct pool *pool);
struct location rust_place_argument(struct abi_cursor *cursor, const struct type *type,
                                    long release, struct pool *pool);
