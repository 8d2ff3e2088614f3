/* usage: threads THREADS CALLS. All the threads live at once, and each calls `step` CALLS times. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 4096,
    STACK_SIZE = 1 << 16
};

static pthread_barrier_t all_started;
static long calls;

__attribute__((noipa)) long step(long sum, long index)
{
    return sum + index % 7;
}

static void *work(void *sum)
{
    pthread_barrier_wait(&all_started);
    long total = 0;
    for (long index = 0; index < calls; index++)
        total = step(total, index);
    *(long *)sum = total;
    return NULL;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MOST_THREADS];
    static long sums[MOST_THREADS];
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MOST_THREADS)
        return 2;
    calls = strtol(argv[2], NULL, 10);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_barrier_init(&all_started, NULL, count);
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &attributes, work, &sums[i]) != 0)
            return 1;
    }
    long total = 0;
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        total += sums[i];
    }
    printf("%ld\n", total);
    return 0;
}
