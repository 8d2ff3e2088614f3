/*
 * A cursor over untrusted little-endian bytes.
 *
 * A read past the end gives zeros and marks the cursor, so a parser checks once, when it is done.
 */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    size_t left;
    bool has_failed;
};

static inline struct cursor cursor_at(struct bytes bytes, uint64_t offset)
{
    if (!bytes.data || offset > bytes.size)
        return (struct cursor){.has_failed = true};
    return (struct cursor){bytes.data + offset, bytes.size - offset, false};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->left = 0;
    cursor->has_failed = true;
}

/* Empty if there are not that many. */
static inline struct bytes cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left || !cursor->next) {
        cursor_fail(cursor);
        return (struct bytes){0};
    }
    cursor->next += size;
    cursor->left -= size;
    return (struct bytes){cursor->next - size, size};
}

/* `size` is at most 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    struct bytes bytes = cursor_take(cursor, size);
    if (bytes.data)
        memcpy(&number, bytes.data, size);
    return number;
}

static inline int64_t sign_extend(uint64_t number, unsigned bits)
{
    return bits && bits < 64 ? (int64_t)(number << (64 - bits)) >> (64 - bits) : (int64_t)number;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t number = 0, byte = 0x80;
    unsigned bits = 0;
    for (; byte & 0x80; bits = LESSER(bits + 7, 64)) {
        byte = cursor_unsigned(cursor, 1);
        number |= bits < 64 ? (byte & 0x7f) << bits : 0;
    }
    return is_signed ? (uint64_t)sign_extend(number, bits) : number;
}

/* "" if it has no end. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    struct bytes bytes = cursor_take(cursor, length + 1);
    return bytes.data ? (const char *)bytes.data : "";
}
