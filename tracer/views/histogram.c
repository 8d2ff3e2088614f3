#include "tracer/views/histogram.h"

#include "base/array.h"

enum {
    MOST_SAMPLES = 128,
    SPARE_BUCKETS = 8
};

static uint64_t bucket_middle(uint32_t bucket)
{
    uint32_t shift = GREATER(bucket >> HISTOGRAM_BITS, 1) - 1;
    uint64_t start = (uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift;
    return start + (1ULL << shift) / 2;
}

/* Moves the samples or the buckets into buckets that have room for `ns` too. */
static void histogram_widen(struct histogram *histogram, uint64_t ns)
{
    uint32_t low = histogram_bucket_of(LESSER(histogram->least_ns, ns));
    uint32_t high = histogram_bucket_of(GREATER(histogram->most_ns, ns)) + SPARE_BUCKETS;
    low -= LESSER(low, SPARE_BUCKETS);
    uint64_t *buckets = memory_allocate(high - low + 1, sizeof *buckets);
    if (histogram->bucket_count) {
        memcpy(buckets + (histogram->first - low), histogram->values,
               histogram->bucket_count * sizeof *buckets);
    } else {
        for (size_t i = 0; i < histogram->count; i++)
            buckets[histogram_bucket_of(histogram->values[i]) - low]++;
    }
    free(histogram->values);
    histogram->values = buckets;
    histogram->first = low;
    histogram->bucket_count = high - low + 1;
}

size_t histogram_place(struct histogram *histogram, uint64_t ns)
{
    uint64_t count = histogram->count;
    if (count >= MOST_SAMPLES) {
        size_t before = histogram->bucket_count;
        histogram_widen(histogram, ns);
        histogram->values[histogram_bucket_of(ns) - histogram->first]++;
        return (histogram->bucket_count - before) * sizeof ns;
    }
    if (count == 0)
        histogram->least_ns = ns;
    size_t added = count & (count - 1) ? 0 : GREATER(count, 1);
    if (added)
        histogram->values = memory_resize(histogram->values, count + added, sizeof ns);
    histogram->values[count] = ns;
    return added * sizeof ns;
}

void histogram_deinit(struct histogram *histogram)
{
    free(histogram->values);
    *histogram = (struct histogram){0};
}

uint64_t histogram_mean(const struct histogram *histogram)
{
    return histogram->count ? histogram->sum_ns / histogram->count : 0;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    if (!histogram->count)
        return 0;
    uint64_t rank = GREATER((histogram->count * percent + 99) / 100, 1);
    if (!histogram->bucket_count) {
        uint64_t sorted[MOST_SAMPLES];
        memcpy(sorted, histogram->values, histogram->count * sizeof *sorted);
        qsort(sorted, histogram->count, sizeof *sorted, array_compare_keys);
        return sorted[rank - 1];
    }
    uint32_t index = 0;
    for (uint64_t seen = histogram->values[0]; seen < rank; seen += histogram->values[index])
        index++;
    uint64_t middle = bucket_middle(histogram->first + index);
    return LESSER(GREATER(middle, histogram->least_ns), histogram->most_ns);
}

static unsigned significant_bits(uint64_t ns)
{
    return ns ? 64 - __builtin_clzl(ns) : 0;
}

void histogram_count_octaves(const struct histogram *histogram, uint64_t counts[static 65])
{
    for (size_t i = 0; !histogram->bucket_count && i < histogram->count; i++)
        counts[significant_bits(histogram->values[i])]++;
    for (uint32_t i = 0; i < histogram->bucket_count; i++) {
        if (histogram->values[i])
            counts[significant_bits(bucket_middle(histogram->first + i))] += histogram->values[i];
    }
}
