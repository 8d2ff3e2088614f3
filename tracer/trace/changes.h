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
    /* Both ways, whole words are moved: so much past the changes must be there to touch. */
    CHANGES_SLACK = 8,
};

/* All zeros at the start of a section. */
struct history {
    uint64_t words[HISTORY_SLOTS][HISTORY_WORDS];
};

static inline uint16_t history_slot(uint32_t function, bool is_exit)
{
    return (2 * function + is_exit) % HISTORY_SLOTS;
}

/* Where the next length and the next change go. */
struct change_writer {
    uint8_t *length, *change;
};

/* For 0 to 8 bytes. */
static inline uint64_t low_bytes_mask(size_t count)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    return masks[count];
}

static inline void change_put(struct change_writer *out, uint64_t change)
{
    /* `bsr` leaves its output alone if the word is 0, which spares a test. */
    uint64_t top_bit = UINT64_MAX;
    __asm__("bsr %1, %0" : "+r"(top_bit) : "r"(change) : "cc");
    size_t used = (top_bit + 8) / 8;
    memcpy(out->change, &change, sizeof(change));
    out->change += used;
    *out->length++ = used;
}

/* The last `count` bytes of a payload, from 1 to 8, read without touching any beyond it. */
static inline uint64_t payload_last_bytes(const uint8_t *payload, size_t size, size_t count)
{
    if (size >= 8) {
        uint64_t word;
        memcpy(&word, payload + size - 8, 8);
        return word >> (64 - 8 * count);
    }
    if (size >= 4) {
        uint32_t low, high;
        memcpy(&low, payload, 4);
        memcpy(&high, payload + size - 4, 4);
        return low | (uint64_t)high << 8 * (size - 4);
    }
    return payload[0] | payload[size / 2] << 8 * (size / 2) | payload[size - 1] << 8 * (size - 1);
}

/*
 * Hot path: the payload is not empty, and there is room for HISTORY_WORDS lengths and for its size
 * in changes, with the slack. With `has_slack`, a word past its end can be read.
 */
HOT void changes_encode(uint64_t *history, struct change_writer *out, struct bytes payload,
                        bool has_slack)
{
    uint64_t word;
#pragma GCC unroll 8
    for (size_t index = 0; index < HISTORY_WORDS; index++) {
        size_t left = payload.size - 8 * index;
        if (left <= 8) {
            if (has_slack)
                memcpy(&word, payload.data + 8 * index, 8);
            else
                word = payload_last_bytes(payload.data, payload.size, left);
            uint64_t change = (word ^ history[index]) & low_bytes_mask(left);
            history[index] ^= change;
            change_put(out, change);
            return;
        }
        memcpy(&word, payload.data + 8 * index, 8);
        uint64_t change = word ^ history[index];
        history[index] = word;
        change_put(out, change);
    }
    size_t covered = HISTORY_WORDS * sizeof(*history);
    if (has_slack) {
        for (size_t offset = covered; offset < payload.size; offset += 8)
            memcpy(out->change + offset - covered, payload.data + offset, 8);
    } else {
        memcpy(out->change, payload.data + covered, payload.size - covered);
    }
    out->change += payload.size - covered;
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
