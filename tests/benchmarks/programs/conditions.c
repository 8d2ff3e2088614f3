/* Calls one function as often as it is told to, for a breakpoint whose condition is nearly never
 * true. */
#include <stdio.h>
#include <stdlib.h>

long total;

__attribute__((noinline)) void visit(long number)
{
    total += number;
    total ^= number >> 3; /* the line to break at */
}

int main(int argc, char **argv)
{
    long last = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long number = 0; number <= last; number++)
        visit(number);
    printf("%ld\n", total);
    return 0;
}
