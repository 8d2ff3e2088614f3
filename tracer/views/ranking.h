/* Finding the slowest calls of a stream: the first of the two passes of `report --slowest`. */
#pragma once

#include "tracer/views/reading.h"
#include "tracer/views/selection.h"

struct ranked_call {
    uint64_t duration_ns;
    /* How many enters come before its own in the stream. */
    uint64_t ordinal;
};

struct ranked_calls ARRAY_OF(struct ranked_call);

/* Reads to the end. Gives at most `count` calls, the slowest first, chosen as slowest.h says. */
struct ranked_calls ranking_find_slowest(struct reading *reading, size_t count,
                                         struct selection *selection);
