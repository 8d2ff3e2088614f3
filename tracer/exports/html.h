/* One web page that needs nothing else: the viewer in page/, and a bounded digest of the trace. */
#pragma once

#include "tracer/views/reading.h"

/* Reads to the end, and finishes the reading. */
MUST_CHECK bool html_export(struct reading *reading, struct error *error);
