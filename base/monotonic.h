/* The time, for deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    NS_PER_MILLISECOND = 1000000,
    NS_PER_SECOND = 1000000000
};

static inline uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
