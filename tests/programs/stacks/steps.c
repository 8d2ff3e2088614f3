/* usage: steps DEPTH CALLS [wait]. Makes CALLS calls under a recursion; may then wait for stdin. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline, noipa))

static volatile long total;

KEEP long step(long number)
{
    return total += number;
}

KEEP long descend(long depth, long calls)
{
    if (depth)
        return total = descend(depth - 1, calls) + 1;
    for (long number = 0; number < calls; number++)
        step(number);
    return 0;
}

int main(int count, char **words)
{
    descend(strtol(words[1], NULL, 10), strtol(words[2], NULL, 10));
    return count > 3 && getchar() != EOF;
}
