/* Each mood is something that a debugger must cope with. The first argument names it. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    ROUNDS = 5
};

static jmp_buf escape;
static volatile int is_released;
static int finished;
volatile long laps;

void work(long worker, int round)
{
    __atomic_fetch_add(&finished, worker >= 0 && round >= 0, __ATOMIC_SEQ_CST);
}

static void *worker_main(void *number)
{
    for (int round = 0; round < ROUNDS; round++)
        work(*(long *)number, round);
    return NULL;
}

static void run_workers(void)
{
    static long numbers[WORKERS] = {0, 1, 2, 3};
    pthread_t threads[WORKERS];
    for (int index = 0; index < WORKERS; index++)
        pthread_create(&threads[index], NULL, worker_main, &numbers[index]);
    for (int index = 0; index < WORKERS; index++)
        pthread_join(threads[index], NULL);
    printf("finished %d\n", finished);
}

static void *release_later(void *unused)
{
    while (laps < 1000000)
        sched_yield();
    is_released = 1;
    return unused;
}

static void spin_until_released(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, release_later, NULL);
    /* clang-format off */
    while (!is_released) laps++;
    /* clang-format on */
    puts("released");
}

static void give_up(void)
{
    longjmp(escape, 1);
}

static void on_signal(int number)
{
    work(number, 0);
}

static int crash(const int *pointer)
{
    return *pointer; // NOLINT(clang-analyzer-core.NullDereference): it is meant to
}

int main(int argc, char **argv)
{
    const char *mood = argc > 1 ? argv[1] : "";
    char line[64];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (strcmp(mood, "threads") == 0)
        run_workers();
    if (strcmp(mood, "spin") == 0)
        spin_until_released();
    if (strcmp(mood, "jump") == 0 && !setjmp(escape))
        give_up();
    if (strcmp(mood, "signal") == 0 && signal(SIGUSR1, on_signal) != SIG_ERR)
        raise(SIGUSR1);
    if (strcmp(mood, "crash") == 0)
        return crash(NULL);
    if (strcmp(mood, "load") == 0)
        printf("%g\n", ((double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt"))(27));
    while (strcmp(mood, "echo") == 0 && puts("ready") && !fflush(stdout) &&
           fgets(line, sizeof line, stdin)) {
        work((long)strlen(line), 0);
        printf("heard %s", line);
    }
    printf("done %d\n", finished);
    return 0;
}
