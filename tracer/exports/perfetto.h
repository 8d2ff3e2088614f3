/* Perfetto's protobuf trace: a packet for each beginning, end and moment, written as it is read. */
#pragma once

#include "tracer/views/reading.h"

/* Reads to the end, and finishes the reading. */
MUST_CHECK bool perfetto_export(struct reading *reading, struct error *error);
