/*
 * A histogram of durations, in little memory however many it holds. All zeros is an empty one.
 *
 * The first few are kept as they are, so their percentiles are exact. After that each power of two
 * has 32 buckets, and only the span of buckets in use is allocated: a percentile is within 1.6%.
 */
#pragma once

#include "base/attributes.h"

#include <stddef.h>
#include <stdint.h>

enum {
    HISTOGRAM_BITS = 5
};

struct histogram {
    uint64_t count, sum_ns, least_ns, most_ns;
    /* The durations themselves while `bucket_count` is 0, and then the buckets from `first`. */
    uint64_t *values;
    uint32_t first, bucket_count;
};

static inline uint32_t histogram_bucket_of(uint64_t ns)
{
    uint32_t shift = 63 - __builtin_clzl(ns | 1 << HISTOGRAM_BITS) - HISTOGRAM_BITS;
    return (shift << HISTOGRAM_BITS) + (ns >> shift);
}

/* For a duration that has no bucket yet. */
size_t histogram_place(struct histogram *histogram, uint64_t ns);

/* Returns by how many bytes it grew. */
static inline size_t histogram_add(struct histogram *histogram, uint64_t ns)
{
    size_t growth = 0;
    uint32_t index = histogram_bucket_of(ns) - histogram->first;
    if (LIKELY(index < histogram->bucket_count))
        histogram->values[index]++;
    else
        growth = histogram_place(histogram, ns);
    histogram->count++;
    histogram->sum_ns += ns;
    histogram->least_ns = LESSER(histogram->least_ns, ns);
    histogram->most_ns = GREATER(histogram->most_ns, ns);
    return growth;
}

void histogram_deinit(struct histogram *histogram);

/* These two give 0 for an empty one. */
uint64_t histogram_mean(const struct histogram *histogram);
/* The least duration that `percent` of them do not exceed. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);

/* Adds to `counts[n]` the number of durations that have n significant bits. */
void histogram_count_octaves(const struct histogram *histogram, uint64_t counts[static 65]);
