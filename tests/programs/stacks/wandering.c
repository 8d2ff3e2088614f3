/* Threads take turns at resuming coroutines, each of which suspends itself in a nested call. */
#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

#define KEEP __attribute__((noinline, noipa))

enum {
    COROUTINES = 8,
    THREADS = 4,
    TURNS = 500,
    STACK_SIZE = 32 << 10
};

static struct coroutine {
    pthread_mutex_t lock;
    ucontext_t context, *resumer;
} coroutines[COROUTINES];

static volatile int sum;

KEEP int suspend(int which, int turn)
{
    swapcontext(&coroutines[which].context, coroutines[which].resumer);
    return turn + 1;
}

KEEP void wander(int which)
{
    for (int turn = 0;;)
        turn = suspend(which, turn);
}

KEEP int resume(int which)
{
    ucontext_t here;
    coroutines[which].resumer = &here;
    swapcontext(&here, &coroutines[which].context);
    coroutines[which].resumer = NULL;
    return which;
}

KEEP void *work(void *argument)
{
    for (int turn = 0; turn < TURNS * COROUTINES; turn++) {
        int which = turn % COROUTINES;
        pthread_mutex_lock(&coroutines[which].lock);
        sum = resume(which);
        pthread_mutex_unlock(&coroutines[which].lock);
    }
    return argument;
}

int main(void)
{
    for (int which = 0; which < COROUTINES; which++) {
        ucontext_t *context = &coroutines[which].context;
        getcontext(context);
        context->uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
        makecontext(context, (void (*)(void))wander, 1, which);
    }
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, work, NULL);
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    return 0;
}
