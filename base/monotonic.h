/* The time, for deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    NS_PER_MILLISECOND = 1000000,
    NS_PER_SECOND = 1000000000
};

/* A time of more than a century counts as one, so that deadlines never wrap. */
static inline uint64_t timespec_ns(struct timespec time)
{
    uint64_t seconds = time.tv_sec > UINT32_MAX ? UINT32_MAX : time.tv_sec;
    return seconds * NS_PER_SECOND + time.tv_nsec;
}

static inline struct timespec ns_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

static inline uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}
