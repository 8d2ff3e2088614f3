/* Memory and code as they would be with no tracer: `x` and `disassemble`. */
#pragma once

#include "base/error.h"
#include "tracer/debugger/memos.h"

struct debugger;

#define EXAMINE_LETTERS "xzotducafsibhwg"

/* What `format` leaves out is as it was the last time. */
MUST_CHECK bool examine_memory(struct debugger *debugger, uint64_t address, struct format format,
                               struct error *error);
