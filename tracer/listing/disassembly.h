/* `list --disassemble`: a function's code, with what its probes would change. */
#pragma once

#include "tracer/listing/survey.h"

/* Prints every copy of the functions that the pattern names, and returns how many there are. */
size_t disassembly_print(const struct survey *survey, const struct pattern *pattern, FILE *out);
