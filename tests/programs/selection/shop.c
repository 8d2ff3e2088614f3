/* A little of everything that can be selected. With arguments, it runs them as a command. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

int tax_of(int price);

static volatile int discount = 2;

static inline __attribute__((always_inline)) int discounted(int price)
{
    /* A line with no code. */
    return price - discount;
}

KEEP int price_of(const char *item)
{
    return discounted((int)strlen(item) * 10);
}

KEEP int price_with_tax(const char *item)
{
    int price = discounted(price_of(item));
    return price + tax_of(price);
}

int main(int argc, char **argv)
{
    printf("%d\n", price_with_tax("apple"));
    if (argc > 1 && fflush(stdout) == 0)
        execvp(argv[1], argv + 1);
    return 0;
}
