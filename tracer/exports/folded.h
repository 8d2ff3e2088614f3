/* Folded stacks, for flame graphs: a line for each path of calls, with its self time in ns. */
#pragma once

#include "tracer/views/reading.h"

/* Reads to the end, and finishes the reading. */
MUST_CHECK bool folded_export(struct reading *reading, struct error *error);
