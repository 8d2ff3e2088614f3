/*
 * The slowest calls, each with its arguments, its callers and what it called.
 *
 * The longest call is always `main`, and says nothing. So unless the selection names it, a function
 * that ran once and spent most of its time in other calls is shown only as their caller.
 */
#pragma once

#include "tracer/views/reading.h"
#include "tracer/views/records.h"
#include "tracer/views/selection.h"

enum {
    SLOWEST_MOST = 1000
};

MUST_CHECK bool slowest_print(struct reading *reading, size_t count, enum table_format format,
                              struct selection *selection, struct error *error);
