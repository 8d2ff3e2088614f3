/* A handler runs on an array in main's frame. It returns the first time, and then jumps out. */
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

#define KEEP __attribute__((noinline, noipa))

static sigjmp_buf escape;
static volatile int signals;

KEEP void handler(int number)
{
    if (signals++)
        siglongjmp(escape, number);
}

KEEP int provoke(void)
{
    raise(SIGUSR1);
    return signals;
}

KEEP int recover(void)
{
    return signals - 2;
}

int main(void)
{
    char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(escape, 1))
        for (;;)
            provoke();
    return recover();
}
