/*
 * Locations: where a value's bytes are at one instruction.
 *
 * A location is a row of pieces, which follow each other in the value and add up to its size.
 * With no pieces, the value is optimized out. Recipes here emit nothing and leave one word.
 */
#pragma once

#include "symbols/recipe.h"
#include "symbols/types.h"

enum piece_kind {
    PIECE_MISSING,  /* padding, or a part that is optimized out */
    PIECE_REGISTER, /* the low bytes of `register_number`: up to 64, or 10 of st0 or st1 */
    PIECE_STACK,    /* in the live stack, at the address that `recipe` gives */
    PIECE_MEMORY,   /* anywhere, so reading it may fail */
    PIECE_VALUE,    /* the low bytes, at most 8, of the word that `recipe` gives */
    PIECE_CONSTANT, /* `bytes` */
};

struct piece {
    enum piece_kind kind;
    uint64_t size; /* 0 only for the one piece of a type whose size is not known */
    unsigned register_number;
    struct recipe recipe;
    const uint8_t *bytes;
};

struct location {
    const struct piece *items;
    size_t count;
};

struct variable {
    const char *name; /* or NULL */
    const struct type *type;
    struct location location;
    bool is_artificial; /* such as `this` */
};

struct variables {
    const struct variable *items;
    size_t count;
};

/*
 * Reads the `size` bytes at `offset` of a value. False if one is missing or cannot be read; those
 * bytes are zero and the rest are still filled in.
 */
bool location_read(struct location location, const struct machine *machine, uint64_t offset,
                   void *out, size_t size);
