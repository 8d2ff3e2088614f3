#include "tracer/events/clock.h"

#include "base/memory.h"

#include <cpuid.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <x86intrin.h>

enum {
    /* Each end is good to about 10 ns, so the rate is good to 1 part in 20,000. */
    CALIBRATION_NS = 250000,
    READINGS_PER_END = 8,
};

static bool has_invariant_tsc(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & 1U << 8);
}

/* Whether "tsc" is a word of the file, or `otherwise` if that cannot be read. */
static bool lists_tsc(const char *path, bool otherwise)
{
    SCOPED_FILE FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;

    char word[64];
    while (fscanf(file, "%63s", word) == 1)
        if (strcmp(word, "tsc") == 0)
            return true;
    return false;
}

/*
 * A guest often prefers its hypervisor's clock to a TSC that is perfectly good. One that the kernel
 * has found unstable is no longer on offer.
 */
enum clock_source event_clock_best_source(void)
{
#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/"
    int access = PR_TSC_ENABLE;
    prctl(PR_GET_TSC, &access);
    bool is_trusted =
        lists_tsc(CLOCK_SOURCES "current_clocksource", false) ||
        (lists_tsc(CLOCK_SOURCES "available_clocksource", true) && has_invariant_tsc());
    return access == PR_TSC_ENABLE && is_trusted ? CLOCK_SOURCE_TSC : CLOCK_SOURCE_SYSTEM;
}

static uint64_t system_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The fence keeps the reading from being taken before the stop that it is to date. */
static uint64_t tsc_ticks(void)
{
    _mm_lfence();
    return __rdtsc();
}

struct reading {
    uint64_t ticks, ns;
};

/* Both clocks at one moment: the best of a few tries, as any one may be interrupted. */
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < READINGS_PER_END; attempt++) {
        uint64_t before = tsc_ticks();
        uint64_t ns = system_ns();
        uint64_t width = tsc_ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct reading){before + width / 2, ns};
        }
    }
    return best;
}

void event_clock_init(struct event_clock *clock, enum clock_source source)
{
    *clock = (struct event_clock){.source = source, .scale = CLOCK_SCALE_ONE};
    clock->origin = event_clock_ticks(clock);
    if (source == CLOCK_SOURCE_SYSTEM)
        return;

    struct reading first = read_both();
    while (system_ns() - first.ns < CALIBRATION_NS)
        _mm_pause();
    struct reading last = read_both();
    clock->scale = (uint64_t)(((unsigned __int128)(last.ns - first.ns) << CLOCK_SCALE_BITS) /
                              GREATER(last.ticks - first.ticks, 1));
}

uint64_t event_clock_ticks(const struct event_clock *clock)
{
    return clock->source == CLOCK_SOURCE_TSC ? tsc_ticks() : system_ns();
}
