/* A small program to trace: it works out its argument, such as 2*(3+4). */
#include <stdio.h>
#include <stdlib.h>

/* A value, and the text that follows it. */
struct parsed {
    double value;
    const char *rest;
};

struct parsed parse_sum(const char *text);

struct parsed parse_factor(const char *text)
{
    if (*text == '(') {
        struct parsed inner = parse_sum(text + 1);
        return (struct parsed){inner.value, inner.rest + (*inner.rest == ')')};
    }
    char *rest;
    double value = strtod(text, &rest);
    return (struct parsed){value, rest};
}

struct parsed parse_product(const char *text)
{
    struct parsed left = parse_factor(text);
    while (*left.rest == '*') {
        struct parsed right = parse_factor(left.rest + 1);
        left = (struct parsed){left.value * right.value, right.rest};
    }
    return left;
}

struct parsed parse_sum(const char *text)
{
    struct parsed left = parse_product(text);
    while (*left.rest == '+') {
        struct parsed right = parse_product(left.rest + 1);
        left = (struct parsed){left.value + right.value, right.rest};
    }
    return left;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: calculator EXPRESSION\n", stderr);
        return 2;
    }
    printf("%g\n", parse_sum(argv[1]).value);
    return 0;
}
