/* One call for each kind of C value that the cases do not have. */
#include <emmintrin.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <wchar.h>

#define KEEP __attribute__((noinline, noipa))

enum access {
    READ = 1,
    WRITE = 2,
    APPEND = 8
};
enum method {
    GET,
    POST,
    PUT = 7
};

struct bits {
    unsigned low : 3;
    int negative : 7;
    bool flag : 1;
    enum method method : 4;
    uint64_t wide : 40;
};

union word {
    uint32_t number;
    float real;
    uint8_t bytes[4];
};

struct tagged {
    int kind;
    union {
        long number;
        const char *text;
    };
};

struct table {
    char name[8];
    short grid[2][2];
    int many[40];
};

struct request {
    enum method method;
    const char *url;
    struct request *next;
    struct bits bits;
    double weights[2];
};

int limit = 4096;
const char *greeting = "hello";
volatile long sink;

KEEP struct bits with_bits(struct bits bits)
{
    bits.negative--;
    return bits;
}

KEEP union word with_union(union word word, struct tagged tagged)
{
    sink = tagged.kind + tagged.number;
    return word;
}

KEEP int with_arrays(struct table table)
{
    return table.many[39];
}

KEEP enum access with_flags(enum access one, enum access several, enum access none)
{
    return one | several | none | 64;
}

KEEP __m128 with_vectors(__m128 floats, __m128d doubles)
{
    sink = (long)doubles[1];
    return floats + floats;
}

KEEP long double _Complex with_floats(float tenth, double small, double third, long double big)
{
    return __builtin_complex(big, (long double)(tenth > small + third));
}

KEEP size_t with_text(const char *unicode, const char *control, const wchar_t *wide,
                      const uint8_t *bytes)
{
    sink = *unicode + *control + *bytes;
    return wide[1];
}

KEEP long (*with_code(long (*function)(long)))(long)
{
    return function;
}

KEEP long twice(long x)
{
    return 2 * x;
}

KEEP int serve(const struct request *request, int length)
{
    sink = (long)request;
    return length;
}

int main(void)
{
    struct bits bits = {5, -9, true, PUT, 1UL << 39};
    with_bits(bits);
    with_union((union word){.real = 1}, (struct tagged){1, {.number = 16}});
    with_arrays((struct table){"grid", {{1, 2}, {3, -4}}, {7}});
    with_flags(WRITE, READ | APPEND, 0);
    with_vectors(_mm_set_ps(4, 3, 2, 1.5F), _mm_set_pd(-2, 0.25));
    with_floats(0.1F, 1e-5, 1.0 / 3, 1e100L);
    with_text("naïve ☃", "\033[2J\377", L"wíde", (const uint8_t *)"bytes");
    with_code(twice);

    struct request last = {POST, "/last", NULL, bits, {0.5, 2}};
    struct request first = {GET, "/first", &last, bits, {1.5, 4}};
    serve(&first, 10);
    serve(&last, 5000);
    serve(NULL, -1);
    serve((struct request *)0x10000, 0);
    return 0;
}
