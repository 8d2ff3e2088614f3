/* Numbers, characters and strings as C writes them. Any bytes give harmless text. */
#pragma once

#include "base/text.h"

#include <stdbool.h>

/* Each number is little-endian, of 1 to 16 bytes. */
void literal_integer(struct text *text, struct bytes number, bool is_signed);
/* `format` is one of gdb's letters: x, z, o, t, d, u, c or f. */
void literal_in_format(struct text *text, struct bytes number, char format);

/* The shortest that reads back the same. IEEE's of 2, 4, 8 or 16 bytes, or x87's of 10. */
void literal_float(struct text *text, struct bytes number);

/* A character of one byte is a byte, and a wider one is Unicode. */
void literal_character(struct text *text, struct bytes character);
void literal_string(struct text *text, struct bytes characters, size_t character_size);

static inline int64_t sign_extend(uint64_t word, size_t size)
{
    unsigned unused = size && size < 8 ? 64 - 8 * size : 0;
    return (int64_t)(word << unused) >> unused;
}
