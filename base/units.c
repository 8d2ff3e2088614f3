#include "base/units.h"

#include <ctype.h>
#include <strings.h>

enum {
    MOST_SPELLINGS = 4
};

struct unit {
    uint64_t factor;
    const char *spellings[MOST_SPELLINGS];
};

struct quantity {
    const char *expectation;
    bool allows_fraction;
    /* Smallest first, up to one with no factor. */
    struct unit units[8];
};

static const struct quantity numbers = {"a whole number", false, {{1, {""}}}};

static const struct quantity times = {
    "a time such as 500ms or 2s (the units are ns, us, ms, s, m and h)",
    true,
    {{1, {"ns"}},
     {1000, {"us", "µs"}},
     {1000000, {"ms"}},
     {1000000000, {"s", "sec"}},
     {60000000000, {"m", "min"}},
     {3600000000000, {"h"}}},
};

static const struct quantity sizes = {
    "a size such as 64M (the units are K, M, G and T)",
    true,
    {{1, {"", "B"}},
     {1UL << 10, {"K", "KB", "KiB"}},
     {1UL << 20, {"M", "MB", "MiB"}},
     {1UL << 30, {"G", "GB", "GiB"}},
     {1UL << 40, {"T", "TB", "TiB"}}},
};

static const char *skip_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* 0 if `rest` is no unit. */
static uint64_t unit_factor(const struct quantity *quantity, const char *rest)
{
    for (const struct unit *unit = quantity->units; unit->factor; unit++) {
        for (size_t i = 0; i < MOST_SPELLINGS && unit->spellings[i]; i++) {
            size_t length = strlen(unit->spellings[i]);
            if (strncasecmp(rest, unit->spellings[i], length) == 0 && !*skip_space(rest + length))
                return unit->factor;
        }
    }
    return 0;
}

static bool quantity_parse(const struct quantity *quantity, const char *typed, uint64_t *result,
                           struct error *error)
{
    /* A long double holds every uint64_t exactly. */
    const char *start = skip_space(typed);
    char *end = NULL;
    long double amount = strtold(start, &end);
    bool is_number = isdigit((unsigned char)*start) || (*start == '.' && end != start);
    uint64_t factor = amount == 0 && !*skip_space(end) ? 1 : unit_factor(quantity, skip_space(end));
    if (!is_number || !factor)
        return error_of_kind(error, ERROR_USAGE, "'%s' is not %s", typed, quantity->expectation);

    amount *= factor;
    if (amount > UINT64_MAX)
        return error_of_kind(error, ERROR_USAGE, "'%s' is too large", typed);
    uint64_t whole = (uint64_t)amount;
    if (amount != whole && !quantity->allows_fraction)
        return error_of_kind(error, ERROR_USAGE, "'%s' is not %s", typed, quantity->expectation);
    *result = whole + (amount - whole >= 0.5);
    return true;
}

static void quantity_unparse(const struct quantity *quantity, uint64_t amount, struct text *text)
{
    const struct unit *unit = quantity->units;
    while (amount && unit[1].factor && amount % unit[1].factor == 0)
        unit++;
    text_add_unsigned(text, amount / unit->factor);
    text_add(text, unit->spellings[0]);
}

bool number_parse(const char *typed, uint64_t *number, struct error *error)
{
    return quantity_parse(&numbers, typed, number, error);
}

bool time_parse(const char *typed, uint64_t *nanoseconds, struct error *error)
{
    return quantity_parse(&times, typed, nanoseconds, error);
}

bool size_parse(const char *typed, uint64_t *bytes, struct error *error)
{
    return quantity_parse(&sizes, typed, bytes, error);
}

void time_unparse(uint64_t nanoseconds, struct text *text)
{
    quantity_unparse(&times, nanoseconds, text);
}

void size_unparse(uint64_t bytes, struct text *text)
{
    quantity_unparse(&sizes, bytes, text);
}
