/* A small program with something of each kind that a debug file describes. */
#include <stdio.h>

#define KEEP __attribute__((noinline, noipa))

enum size {
    SMALL,
    MEDIUM,
    LARGE,
};

struct order {
    enum size size;
    int count;
};

volatile int three = 3, six = 6;

static KEEP int units(enum size size)
{
    return 1 << size;
}

KEEP double price(const struct order *order, double rate)
{
    return units(order->size) * order->count * rate;
}

/* gcc makes a clone for the constant, whose first location list entry is an empty range. */
static __attribute__((noinline)) long power(int exponent, long base)
{
    long result = 1;
    while (exponent--)
        result *= base;
    return result;
}

int main(void)
{
    struct order order = {LARGE, three};
    printf("%g\n", price(&order, 1.5));
    long first = power(3, six);
    printf("%ld %ld\n", first, power(3, three));
    return 0;
}
