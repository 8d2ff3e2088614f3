/*
 * Payloads as changes: each word is stored as the bytes in which it differs from that word of the
 * same function's last payload.
 *
 * Arguments mostly repeat, or move in their low bytes. zstd finds that too, but at a nanosecond a
 * byte, which is more than the call took; this leaves it a quarter of the bytes.
 */
#pragma once

#include "base/array.h"

#include <stdbool.h>

enum {
    HISTORY_SLOTS = 512,
    /* What lies past these in a payload is mostly text, and is stored as it is. */
    HISTORY_WORDS = 8,
    /* Both ways, whole words are moved: so much past a payload must be there to touch. */
    CHANGES_SLACK = 8,
};

/* All zeros at the start of a section. */
struct history {
    uint64_t words[HISTORY_SLOTS][HISTORY_WORDS];
};

struct payload_key {
    uint16_t slot, size;
};

struct payload_keys ARRAY_OF(struct payload_key);

static inline uint16_t history_slot(uint32_t function, bool is_exit)
{
    return (2 * function + is_exit) % HISTORY_SLOTS;
}

/* Appends a length for each word, and that many bytes of change. `payloads` lie end to end. */
void changes_encode(const struct payload_keys *keys, struct bytes payloads, struct buffer *lengths,
                    struct buffer *changes);

/* For 0 to 8 bytes. */
static inline uint64_t low_bytes_mask(size_t count)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    return masks[count];
}

/* Hot path: takes one payload off the untrusted columns. False if they do not hold it. */
static inline bool changes_decode(uint64_t *history, struct bytes *lengths, struct bytes *changes,
                                  uint8_t *payload, size_t size)
{
    size_t words = LESSER((size + 7) / 8, HISTORY_WORDS);
    if (UNLIKELY(words > lengths->size))
        return false;
    for (size_t index = 0; index < words; index++) {
        size_t length = lengths->data[index];
        if (UNLIKELY(length > LESSER(8, changes->size)))
            return false;
        uint64_t change;
        memcpy(&change, changes->data, 8);
        history[index] ^= change & low_bytes_mask(length);
        memcpy(payload + 8 * index, &history[index], 8);
        *changes = (struct bytes){changes->data + length, changes->size - length};
    }
    *lengths = (struct bytes){lengths->data + words, lengths->size - words};

    if (UNLIKELY(size > 8 * words)) {
        size_t rest = size - 8 * words;
        if (rest > changes->size)
            return false;
        memcpy(payload + 8 * words, changes->data, rest);
        *changes = (struct bytes){changes->data + rest, changes->size - rest};
    }
    return true;
}
