/* usage: ring_user MODE. Calls `step` while it makes life hard for its rings, and prints the sum.
 */
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    THREAD_COUNT = 2000
};

static pthread_barrier_t all_have_worked;

__attribute__((noipa)) long step(long sum, const char *label)
{
    return sum + (label != NULL);
}

__attribute__((noipa)) void nap(void)
{
    usleep(50000);
}

static long steps(long sum, long count)
{
    while (count-- > 0)
        sum = step(sum, "label");
    return sum;
}

/* Does nothing if the process has no arena. */
static void scribble(uint64_t seed)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; maps && fgets(line, sizeof(line), maps);) {
        uint64_t *words;
        if (!strstr(line, "rw-s") || sscanf(line, "%p", (void **)&words) != 1)
            continue;
        /* The first words are the liveness word's block, and the control blocks follow. */
        for (size_t index = 64; index < 512; index++) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            if (seed >> 62 == 0)
                words[index] = seed >> (seed >> 32 & 1 ? 0 : 56);
        }
    }
    if (maps)
        fclose(maps);
}

static void *work(void *sum)
{
    *(long *)sum = steps(0, 3000);
    pthread_barrier_wait(&all_have_worked);
    return NULL;
}

static long resident_shared_kb(void)
{
    long size = -1;
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof(line), status);)
        if (strncmp(line, "RssShmem:", 9) == 0)
            size = strtol(line + 9, NULL, 10);
    if (status)
        fclose(status);
    return size;
}

static long run_threads(void)
{
    static pthread_t threads[THREAD_COUNT];
    static long sums[THREAD_COUNT];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 16);
    pthread_barrier_init(&all_have_worked, NULL, THREAD_COUNT);
    for (size_t index = 0; index < THREAD_COUNT; index++)
        if (pthread_create(&threads[index], &attributes, work, &sums[index]) != 0)
            exit(1);

    long sum = 0;
    for (size_t index = 0; index < THREAD_COUNT; index++) {
        pthread_join(threads[index], NULL);
        sum += sums[index];
    }
    printf("%ld ", resident_shared_kb());
    return sum;
}

/* Works until its input ends. Returns 0 if every sum was right. */
static long serve(void)
{
    puts("ready");
    fflush(stdout);
    long errors = 0;
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
        errors += steps(0, 100000) != 100000;
    return errors;
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    long sum = steps(0, 100);
    if (strcmp(mode, "no-tsc") == 0) {
        prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
        sum = steps(sum, 100);
    } else if (strcmp(mode, "scribble") == 0) {
        for (uint64_t round = 0; round < 50; round++) {
            scribble(round);
            sum = steps(sum, 100);
        }
    } else if (strcmp(mode, "threads") == 0) {
        sum += run_threads();
    } else if (strcmp(mode, "flood") == 0) {
        sum = steps(sum, 5000000);
    } else if (strcmp(mode, "serve") == 0) {
        sum += serve();
    }
    nap();
    printf("%ld\n", sum);
    return 0;
}
