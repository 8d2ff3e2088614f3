/*
 * The wire format of Protocol Buffers: numbered fields that are varints or runs of bytes.
 *
 * A nested message is written to a buffer of its own and added as bytes. Reading is for untrusted
 * input, and stays in bounds.
 */
#pragma once

#include "base/array.h"

#include <stdbool.h>

enum {
    VARINT_MAX_SIZE = 10
};

/* Hot path: a number below 2^14 takes no branch. It may write one byte more than it uses. */
static inline uint8_t *varint_put(uint8_t *out, uint64_t number)
{
    for (; UNLIKELY(number >> 14); number >>= 7)
        *out++ = number | 0x80;
    size_t is_long = number >= 0x80;
    out[0] = number | is_long << 7;
    out[1] = number >> 7;
    return out + 1 + is_long;
}

/* Takes a varint off the front. False if there is no whole one. */
bool varint_take(struct bytes *bytes, uint64_t *number);

void protobuf_add_varint(struct buffer *message, uint64_t number);
void protobuf_add_number(struct buffer *message, uint32_t tag, uint64_t number);
/* Begins a field of `size` bytes, which the caller appends. */
void protobuf_add_heading(struct buffer *message, uint32_t tag, size_t size);
void protobuf_add_bytes(struct buffer *message, uint32_t tag, const void *data, size_t size);
void protobuf_add_string(struct buffer *message, uint32_t tag, const char *string);

/* One of `number` and `bytes` is set, and the other is zero. */
struct protobuf_field {
    uint64_t tag, number;
    struct bytes bytes;
};

/* Takes a field off the front. When it returns false, any bytes that are left are malformed. */
bool protobuf_take(struct bytes *message, struct protobuf_field *field);

/* The last field with this tag, or all zeros. */
struct protobuf_field protobuf_find(struct bytes message, uint32_t tag);
