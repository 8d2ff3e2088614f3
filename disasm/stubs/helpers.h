/* The helpers that routines call. helpers.S has their code and their conventions. */
#pragma once

#include <stdint.h>

enum helper {
    HELPER_RESERVE,
    HELPER_FIND_WATCHED,
    HELPER_COPY_STRING,
    HELPER_COPY_COUNTED,
    HELPER_COPY_BYTES,
    HELPER_ORDER_DOUBLES,
    HELPER_FLOAT_TO_DOUBLE,
    HELPER_DOUBLE_TO_FLOAT,
    HELPER_SIGNED_TO_DOUBLE,
    HELPER_DOUBLE_TO_SIGNED,
    HELPER_ADD,
    HELPER_SUBTRACT,
    HELPER_MULTIPLY,
    HELPER_DIVIDE,
    HELPER_COUNT,
};

/* Offsets in the code. */
struct stub_helpers {
    uint32_t entries[HELPER_COUNT];
    /* The `rdtsc`, and the instruction after the int3, of HELPER_RESERVE. */
    uint32_t clock, stopped;
    uint32_t size;
};

extern const struct stub_helpers stub_helpers;
extern const uint8_t stub_helper_code[];
