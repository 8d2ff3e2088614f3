/*
 * The event clock: one time line for every thread, whether a stub or the tracer reads it.
 *
 * Events carry ticks. Their rate is measured once, so later ticks are never fewer nanoseconds.
 */
#pragma once

#include "base/attributes.h"

#include <stdint.h>

enum clock_source {
    /* `rdtsc`: about 10 ns. */
    CLOCK_SOURCE_TSC,
    /* CLOCK_MONOTONIC_RAW, for which a stub makes a system call. */
    CLOCK_SOURCE_SYSTEM,
};

/* This leaves a conversion's result in the upper word of a product, where it costs no shift. */
#define CLOCK_SCALE_BITS 61
#define CLOCK_SCALE_ONE ((uint64_t)1 << CLOCK_SCALE_BITS)

struct event_clock {
    enum clock_source source;
    /* The ticks at time zero. */
    uint64_t origin;
    /* Nanoseconds a tick, times CLOCK_SCALE_ONE. */
    uint64_t scale;
};

/* The TSC, if it is steady, the kernel trusts it and we may read it. */
enum clock_source event_clock_best_source(void);

/* Time zero is now. Takes a quarter of a millisecond. */
void event_clock_init(struct event_clock *clock, enum clock_source source);

/* Now. */
uint64_t event_clock_ticks(const struct event_clock *clock);

/* For up to 2^61 ticks, which are many years. */
static inline uint64_t event_clock_span_ns(const struct event_clock *clock, uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)(ticks << (64 - CLOCK_SCALE_BITS)) * clock->scale >> 64);
}

/* Nanoseconds since time zero; 0 for ticks before that. */
static inline uint64_t event_clock_ns(const struct event_clock *clock, uint64_t ticks)
{
    return ticks < clock->origin ? 0 : event_clock_span_ns(clock, ticks - clock->origin);
}
