/* The graph view: the merged call tree, or the callers of some functions, with counts and times. */
#pragma once

#include "tracer/views/call_graph.h"
#include "tracer/views/reading.h"
#include "tracer/views/selection.h"

/* With a pattern in `selection`, the tree is turned over: under each function stand its callers. */
MUST_CHECK bool graph_print(struct reading *reading, struct selection *selection,
                            struct error *error);

/* The heading of the table, and the columns of a node that stand before its name. */
const char *graph_heading(bool is_inverted);
void graph_add_figures(struct text *text, const struct call_node *node, bool is_inverted);
