/* Spins for known times, and prints each function's name and the nanoseconds that it really took.
 */
#include <stdio.h>
#include <time.h>

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,
    TOTAL = 200 * MILLISECOND
};

static inline __attribute__((always_inline)) long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static inline __attribute__((always_inline)) long spin(long duration)
{
    long start = now();
    long elapsed = 0;
    while (elapsed < duration)
        elapsed = now() - start;
    return elapsed;
}

__attribute__((noipa)) long wait_10_us(void)
{
    return spin(10 * MICROSECOND);
}

__attribute__((noipa)) long wait_1_ms(void)
{
    return spin(MILLISECOND);
}

__attribute__((noipa)) long wait_100_ms(void)
{
    return spin(100 * MILLISECOND);
}

static void repeat(const char *name, long (*wait)(void))
{
    long total = 0;
    while (total < TOTAL)
        total += wait();
    printf("%s %ld\n", name, total);
}

int main(void)
{
    repeat("wait_10_us", wait_10_us);
    repeat("wait_1_ms", wait_1_ms);
    repeat("wait_100_ms", wait_100_ms);
    return 0;
}
