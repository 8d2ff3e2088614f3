/*
 * `list --source`: a function's source, in which only the lines that can take a probe are numbered,
 * and then every place where its code is: its own copies and its inlined instances.
 */
#pragma once

#include "tracer/listing/survey.h"

/* Prints the functions that the pattern names, and returns how many copies of them there are. */
size_t source_print(const struct survey *survey, const struct pattern *pattern, FILE *out);
