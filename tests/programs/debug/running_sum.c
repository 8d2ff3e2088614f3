/* At -O2, `add` overwrites its argument, and `main` keeps its counter in a scratch register. */
#include <stdio.h>

long total;

__attribute__((noinline)) void add(long number)
{
    total += number;
    total ^= total >> 3;
}

int main(int argc, char **argv)
{
    for (long number = 0; number <= argc + 3L; number++)
        add(number);
    printf("%s %ld\n", argv[0], total);
    return 0;
}
