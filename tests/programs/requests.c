/*
 * Handles as many requests as its first argument says. The one whose number is the second argument
 * is slow; with a third argument, that one crashes instead.
 */
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

static volatile long sum;
static long odd_one;
static int crashes;

KEEP long parse(const long *field)
{
    return *field + 1; /* NOLINT(clang-analyzer-core.NullDereference): it is meant to crash */
}

KEEP void wait_for_disk(long id)
{
    usleep(200000);
    sum += id;
}

KEEP long descend(long depth, long id)
{
    return depth ? sum += descend(depth - 1, id) * 0, depth : -id;
}

KEEP long handle(long id)
{
    sum += parse(id == odd_one && crashes ? NULL : &id);
    if (id == odd_one)
        wait_for_disk(id);
    return id % 1000 == 999 ? -1 : 0;
}

KEEP void serve(long count)
{
    for (long id = 0; id < count; id++)
        handle(id);
}

int main(int count, char **words)
{
    odd_one = count > 2 ? strtol(words[2], NULL, 10) : -1;
    crashes = count > 3;
    descend(3, 7);
    serve(strtol(words[1], NULL, 10));
    return sum < 0;
}
