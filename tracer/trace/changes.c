#include "tracer/trace/changes.h"

/* Returns where the next change goes. */
static inline uint8_t *put_change(uint8_t *out, uint8_t *length, uint64_t change)
{
    size_t used = (63U ^ __builtin_clzl(change | 1)) / 8 + (change != 0);
    memcpy(out, &change, sizeof(change));
    *length = used;
    return out + used;
}

/* Hot path: about a nanosecond a word. */
void changes_encode(const struct payload_keys *keys, struct bytes payloads, struct buffer *lengths,
                    struct buffer *changes)
{
    ARRAY_RESERVE(lengths, payloads.size / 8 + keys->count);
    ARRAY_RESERVE(changes, payloads.size + CHANGES_SLACK);
    uint8_t *length = lengths->items + lengths->count, *out = changes->items + changes->count;
    const uint8_t *payload = payloads.data;
    const struct payload_keys all = *keys;
    struct history history = {0};

    ARRAY_EACH(key, &all) {
        uint64_t *last = history.words[key->slot];
        size_t size = key->size, covered = LESSER(size, sizeof(history.words[0])), at = 0;
        uint64_t word;
        for (; at + 8 <= covered; at += 8) {
            memcpy(&word, payload + at, 8);
            uint64_t change = word ^ *last;
            *last++ = word;
            out = put_change(out, length++, change);
        }
        if (at < covered) {
            memcpy(&word, payload + at, 8);
            uint64_t change = (word ^ *last) & low_bytes_mask(covered - at);
            *last ^= change;
            out = put_change(out, length++, change);
        } else if (UNLIKELY(size > covered)) {
            out = mempcpy(out, payload + covered, size - covered);
        }
        payload += size;
    }
    lengths->count = length - lengths->items;
    changes->count = out - changes->items;
}
