#include "tracer/views/duration.h"

#include <inttypes.h>
#include <stdbool.h>

struct scaled {
    uint64_t thousandths;
    char unit[2];
};

static struct scaled duration_scale(uint64_t ns)
{
    if (ns < 1000)
        return (struct scaled){ns * 1000, "ns"};
    if (ns < 1000000)
        return (struct scaled){ns, "us"};
    if (ns < 1000000000)
        return (struct scaled){ns / 1000, "ms"};
    if (ns < 100000 * 1000000000ULL)
        return (struct scaled){ns / 1000000, " s"};
    /* The column holds 273 years. */
    return (struct scaled){LESSER(ns / (86400 * 1000000ULL), 99999999), " d"};
}

void duration_fill(char column[static DURATION_WIDTH], uint64_t ns)
{
    struct scaled scaled = duration_scale(ns);
    uint32_t whole = scaled.thousandths / 1000, fraction = scaled.thousandths % 1000;
    memset(column, ' ', DURATION_WIDTH);
    memcpy(column + DURATION_WIDTH - 2, scaled.unit, 2);
    char *point = column + 5;
    point[0] = '.';
    point[1] = (char)('0' + fraction / 100);
    point[2] = (char)('0' + fraction / 10 % 10);
    point[3] = (char)('0' + fraction % 10);
    do
        *--point = (char)('0' + whole % 10);
    while (whole /= 10);
}

void text_add_duration_column(struct text *text, uint64_t ns)
{
    duration_fill(text_reserve(text, DURATION_WIDTH), ns);
    text->length += DURATION_WIDTH;
}

void text_add_duration(struct text *text, uint64_t ns)
{
    char column[DURATION_WIDTH];
    duration_fill(column, ns);
    for (size_t at = 1; at <= DURATION_WIDTH; at++) {
        bool is_padding = column[at - 1] == ' ' && at != DURATION_WIDTH - 2;
        if (!is_padding)
            text_add_char(text, column[at - 1]);
    }
}

void text_add_brief_duration_column(struct text *text, uint64_t ns)
{
    struct scaled scaled = duration_scale(ns);
    uint64_t whole = scaled.thousandths / 1000, fraction = scaled.thousandths % 1000;
    if (ns < 1000 || whole >= 100)
        text_add_format(text, "%6" PRIu64, whole);
    else if (whole >= 10)
        text_add_format(text, "%4" PRIu64 ".%" PRIu64, whole, fraction / 100);
    else
        text_add_format(text, "%3" PRIu64 ".%02" PRIu64, whole, fraction / 10);
    text_add_format(text, "%.2s", scaled.unit);
}
