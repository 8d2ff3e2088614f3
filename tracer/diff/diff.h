/* Comparing two runs: where they first part ways, then what changed most. */
#pragma once

#include "tracer/diff/likeness.h"

/* Adds to the old reading's output. Reads each trace a few times, in memory that does not grow. */
MUST_CHECK bool diff_print(struct reading readings[static SIDES], bool has_values,
                           bool *are_different, struct error *error);
