/* The report: the statistics of each function as a table, or as histograms. */
#pragma once

#include "tracer/views/reading.h"
#include "tracer/views/records.h"
#include "tracer/views/selection.h"
#include "tracer/views/statistics.h"

struct report_options {
    enum table_format format;
    enum statistic sort;
    bool is_by_thread;
    /* Patterns, or NULL. */
    const char *function, *histogram;
    uint32_t slowest;
};

MUST_CHECK bool report_print(struct reading *reading, const struct report_options *options,
                             struct selection *selection, struct error *error);
