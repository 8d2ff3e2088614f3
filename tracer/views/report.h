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

/* The pieces of the table, with no newline. The first gives the width that the others take. */
int report_calls_width(const struct statistics *statistics);
void report_add_titles(struct text *text, int calls_width);
void report_add_row(struct reading *reading, const struct function_statistics *function,
                    int calls_width);
