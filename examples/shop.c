/* A small call tree with loops, a failure on request, a thread and a child. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, noclone))

static volatile long sink;

TRACED static int price(int item)
{
    sink = item;
    return item * 10;
}

TRACED static int reject(const char *why)
{
    sink = (unsigned char)*why;
    return -1;
}

TRACED static int check(int item, int limit)
{
    return price(item) > limit ? reject("too dear") : 0;
}

TRACED static void stamp(pid_t pid, time_t when, const void *where)
{
    sink = pid + when + (long)where;
}

TRACED static int order(int items, int limit)
{
    int status = 0;
    for (int item = 1; item <= items && status == 0; item++)
        status = check(item, limit);
    return status;
}

TRACED static void *clerk(void *items)
{
    sink = order(*(int *)items, 1000);
    return NULL;
}

static void hire(int first, int second)
{
    pthread_t clerks[2];
    pthread_create(&clerks[0], NULL, clerk, &first);
    pthread_create(&clerks[1], NULL, clerk, &second);
    pthread_join(clerks[0], NULL);
    pthread_join(clerks[1], NULL);
}

/* usage: shop ITEMS LIMIT [fork | FIRST-CLERKS-ITEMS SECOND-CLERKS-ITEMS] */
int main(int count, char **words)
{
    int numbers[4] = {0};
    for (int i = 1; i < count && i <= 4; i++)
        numbers[i - 1] = (int)strtol(words[i], NULL, 10);
    int status = order(numbers[0], numbers[1]);
    stamp(getpid(), time(NULL), &status);
    if (count == 4 && fork() == 0)
        _exit(price(1));
    if (count == 4)
        wait(NULL);
    if (count == 5)
        hire(numbers[2], numbers[3]);
    return 0;
}
