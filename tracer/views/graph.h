/* The graph view: the merged call tree, or the callers of some functions, with counts and times. */
#pragma once

#include "tracer/views/reading.h"
#include "tracer/views/selection.h"

/* With a pattern in `selection`, the tree is turned over: under each function stand its callers. */
MUST_CHECK bool graph_print(struct reading *reading, struct selection *selection,
                            struct error *error);
