/*
 * The table of what is selected: a row for each function and inlined instance, and one for all of a
 * module's calls to one library function.
 */
#pragma once

#include "tracer/listing/survey.h"

void table_print_text(const struct survey *survey, FILE *out);
void table_print_json(const struct survey *survey, FILE *out);
