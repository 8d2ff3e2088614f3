/* A key for `struct map`, from bytes. It is quick on short inputs, and no defence against malice.
 */
#pragma once

#include "base/attributes.h"

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = hash_mix(0x243f6a8885a308d3, size);
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8)
            memcpy(&word, (const char *)bytes + at, 8);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        hash = hash_mix(hash, word);
    }
    return hash;
}
