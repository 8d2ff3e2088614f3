/* Three coroutines on neighbouring stacks, switched by a routine that calltap does not know. */
#include <stddef.h>

#define KEEP __attribute__((noinline, noipa))

enum {
    COROUTINES = 3,
    STACK_WORDS = 2048,
    SAVED_REGISTERS = 6,
};

void transfer(void **from, void *to);
__asm__(".text; .globl transfer; .type transfer, @function; transfer:"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret;"
        ".size transfer, . - transfer");

static _Alignas(16) void *stacks[COROUTINES][STACK_WORDS];
static void *parked[COROUTINES], *outside;
static volatile int current;

KEEP int suspend(void)
{
    transfer(&parked[current], outside);
    return current;
}

KEEP void wander(void)
{
    for (;;)
        suspend();
}

KEEP int resume(int which)
{
    transfer(&outside, parked[current = which]);
    return current;
}

int main(void)
{
    for (size_t which = 0; which < COROUTINES; which++) {
        stacks[which][STACK_WORDS - 2] = (void *)wander;
        parked[which] = &stacks[which][STACK_WORDS - 2 - SAVED_REGISTERS];
    }
    for (int turn = 0; turn < 10 * COROUTINES; turn++)
        resume(turn % COROUTINES);
    return 0;
}
