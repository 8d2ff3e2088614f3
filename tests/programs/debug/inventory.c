/* Calls, recursion, an inlined function, a tail call and a loop, for stepping through. */
#include <stdio.h>
#include <stdlib.h>

#define NOT_INLINED __attribute__((noinline))

struct item {
    const char *name;
    int count;
    double price;
};

struct item stock[3] = {{"bolt", 4, 0.25}, {"nut", 9, 0.5}, {"gear", 0, 12}};
int audits;
volatile int sink;
static __thread int per_thread = 7;

static inline __attribute__((always_inline)) int doubled(int value)
{
    sink = value;
    sink += value;
    return sink;
}

NOT_INLINED int factorial(int n)
{
    if (n < 2)
        return 1;
    int below = factorial(n - 1);
    sink = below;
    return n * below;
}

NOT_INLINED int audit(struct item *item, int limit)
{
    audits++;
    int twice = doubled(item->count);
    if (twice > limit)
        return -1;
    return twice;
}

NOT_INLINED int audit_loosely(struct item *item)
{
    sink = 1;
    return audit(item, 10);
}

int main(int argc, char **argv)
{
    int total = 0;
    for (int index = 0; index < argc + 2; index++) {
        total += audit_loosely(&stock[index % 3]);
    }
    total += factorial(argc + 3);
    per_thread += argc;
    printf("total %d %s %d\n", total, argc > 1 ? argv[1] : "alone", per_thread);
    return total == 31 ? 0 : 3;
}
