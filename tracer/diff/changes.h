/* The functions whose counts, and whose own times, changed most between two runs. */
#pragma once

#include "tracer/diff/likeness.h"
#include "tracer/views/statistics.h"

void changes_print(const struct statistics statistics[static SIDES], struct output *output);
