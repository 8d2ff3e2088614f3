/*
 * Tables of command-line options. Each stands beside the struct that it fills; parsing, --help, the
 * man page and completion all come from it.
 *
 *     static const struct option_row rows[] = {
 *         {"probe", 'P', OPTION_STRINGS(struct probe_options, probes, "PATTERN"),
 *          "probe only these functions"},
 *         {"engine", 0, OPTION_CHOICE(struct probe_options, engine, "auto|trap", ENGINE_AUTO),
 *          "trap keeps every probe an int3"},
 *     };
 *     const struct option_group probe_option_group = {
 *         OPTION_GROUP("What gets probed", struct probe_options, rows),
 *     };
 */
#pragma once

#include "base/array.h"

#include <stdbool.h>

enum option_kind {
    OPTION_KIND_CONSTANT,
    OPTION_KIND_CHOICE,
    OPTION_KIND_NUMBER,
    OPTION_KIND_NUMBERS,
    OPTION_KIND_TIME,
    OPTION_KIND_SIZE,
    OPTION_KIND_STRING,
    OPTION_KIND_STRINGS,
};

/* What an option takes and where that goes. Made by one of the macros below. */
struct option_value {
    enum option_kind kind;
    size_t offset, size;
    /* As help shows it. Completion knows FILE, DIR, PID and "a|b". */
    const char *name;
    uint64_t least, most;
};

struct option_row {
    const char *name;
    /* The short form, or 0. */
    char letter;
    struct option_value value;
    /* In lower case, with no full stop. */
    const char *help;
};

struct option_group {
    const char *title;
    size_t size;
    const struct option_row *rows;
    size_t row_count;
    /* The struct as it is before any option; NULL for all zeros. Its arrays are empty. */
    const void *defaults;
    /* Paragraphs for help and the man page, or NULL. */
    const char *notes;
};

struct option_numbers ARRAY_OF(uint64_t);

#define OPTION_GROUP(group_title, type, table)                                                     \
    .title = (group_title), .size = sizeof(type), .rows = (table), .row_count = COUNT_OF(table)

#define OPTION_FIELD(kind, type, field, name, least, most)                                         \
    {                                                                                              \
        kind, offsetof(type, field), sizeof(__typeof__(((type *)0)->field)), name, least, most     \
    }

/* These fill an integer, enum or bool of any width. The first two take no value. */
#define OPTION_FLAG(type, field) OPTION_CONSTANT(type, field, true)
#define OPTION_CONSTANT(type, field, constant)                                                     \
    OPTION_FIELD(OPTION_KIND_CONSTANT, type, field, NULL, constant, constant)
/* `choices` is "a|b|c", which stand for `first` and the values after it. */
#define OPTION_CHOICE(type, field, choices, first)                                                 \
    OPTION_FIELD(OPTION_KIND_CHOICE, type, field, choices, first, 0)
#define OPTION_NUMBER(type, field, name, least, most)                                              \
    OPTION_FIELD(OPTION_KIND_NUMBER, type, field, name, least, most)

/* These fill a uint64_t, with nanoseconds and with bytes. */
#define OPTION_TIME(type, field, least)                                                            \
    OPTION_FIELD(OPTION_KIND_TIME, type, field, "TIME", least, INT64_MAX)
#define OPTION_SIZE(type, field, least, most)                                                      \
    OPTION_FIELD(OPTION_KIND_SIZE, type, field, "SIZE", least, most)

/* Fills a `const char *`. */
#define OPTION_STRING(type, field, name) OPTION_FIELD(OPTION_KIND_STRING, type, field, name, 0, 0)

/* These repeat, and add to a `struct strings` and to an array of uint64_t. */
#define OPTION_STRINGS(type, field, name) OPTION_FIELD(OPTION_KIND_STRINGS, type, field, name, 0, 0)
#define OPTION_NUMBERS(type, field, name, least, most)                                             \
    OPTION_FIELD(OPTION_KIND_NUMBERS, type, field, name, least, most)
