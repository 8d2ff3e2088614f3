/* usage: fib N. Almost nothing but calls: 2 * fib(N + 1) - 1 of them. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa, optimize("no-optimize-sibling-calls"))) long fib(long n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    printf("%ld\n", fib(strtol(argv[1], NULL, 10)));
    return 0;
}
