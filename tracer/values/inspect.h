/*
 * Values of a stopped thread, for a debug session or a crash report.
 *
 * They take the same road as a traced call's: a recipe, a payload, and then the printer.
 */
#pragma once

#include "symbols/location.h"
#include "tracer/values/print.h"

struct value_limits {
    unsigned string_length;
    unsigned elements; /* of one array, vector or slice */
    unsigned deref;    /* levels of pointers to structs */
    /* Roughly how many numbers and strings one value may have; the rest become `...`. */
    unsigned leaves;
};

/* As much as gdb's `print` shows, and as much as fits a line of a backtrace. */
extern const struct value_limits VALUE_LIMITS_FULL, VALUE_LIMITS_BRIEF;

/* Appends the value alone. What cannot be had is `<optimized out>` or `<unreadable>`. */
void variable_print(struct text *text, const struct variable *variable,
                    const struct machine *machine, const struct value_limits *limits,
                    const struct value_style *style);
