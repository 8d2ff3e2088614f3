// A coroutine is resumed by a new thread each time, and its calls still return with their results.
//
// build: gcc -O2 -g -pthread
// options: --no-libcalls
// stacks: many
// counts:
//   1 producer()
//   20 yield
//   1 yield(value = 20) = 21
//   21 resume

#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>

#define KEEP __attribute__((noinline, noipa))

ucontext_t outside, inside;
char stack[1 << 16];
volatile int slot;

KEEP int yield(int value)
{
    swapcontext(&inside, &outside);
    return value + 1;
}

KEEP void producer(void)
{
    for (int i = 1; i <= 20; i++)
        slot += yield(i);
}

KEEP void *resume(void *unused)
{
    swapcontext(&outside, &inside);
    return unused;
}

int main(void)
{
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, producer, 0);
    for (int i = 0; i <= 20; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, resume, NULL);
        pthread_join(thread, NULL);
    }
    printf("%d\n", slot);
    return 0;
}
