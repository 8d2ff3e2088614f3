/* Chrome's trace-event JSON: a whole call to a line, written when it ends. */
#pragma once

#include "tracer/views/reading.h"

/* Reads to the end, and finishes the reading. */
MUST_CHECK bool chrome_export(struct reading *reading, struct error *error);
