/* Names, strings and source that would steer a terminal; and on request, very many calls. */
#include <stdlib.h>

#define TRACED __attribute__((noinline))

static volatile long sink;

TRACED static void 表示(const char *text)
{
    sink = (unsigned char)*text;
}

TRACED static void step(long number)
{
    sink = number;
}

TRACED static void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    sink = levels;
}

int main(int count, char **words)
{
    表示("\033]0;owned\007\033[2J\x12%n\377");
    long steps = count > 1 ? strtol(words[1], NULL, 10) : 0;
    for (long number = 0; number < steps; number++)
        step(number);
    descend(300);
    return 0;
}
