/*
 * rustc's own convention. It is not stable, so only what has held across releases is relied on:
 * a scalar or a pair of scalars goes in registers, a value of up to 8 bytes goes as an integer, and
 * one of over 16 goes by reference. Anything between is lost unless `is_old` says how it went.
 */
#pragma once

#include "symbols/abi.h"

/* Whether the producer is a release that passes all other values of over 8 bytes by reference. */
bool rust_is_old(const char *producer);

struct location rust_place_result(struct abi_cursor *cursor, const struct type *type, bool is_old,
                                  struct pool *pool);
struct location rust_place_argument(struct abi_cursor *cursor, const struct type *type, bool is_old,
                                    struct pool *pool);
