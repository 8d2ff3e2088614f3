/* The graph and the report: two panes that one pass over the whole trace fills. */
#pragma once

#include "tracer/tui/pane.h"
#include "tracer/views/call_graph.h"
#include "tracer/views/statistics.h"

struct graph_pane {
    struct pane pane;
    struct call_graph graph;
    /* Depth first, so that an index is a place; and by a node's index, its place. */
    ARRAY(const struct call_node *) nodes;
    uint32_t *places;
};

struct report_pane {
    struct pane pane;
    struct statistics statistics;
    enum statistic sort;
    int calls_width;
};

struct summary {
    struct graph_pane graph;
    struct report_pane report;
    /* Until then, both panes are empty. */
    bool is_read;
};

void summary_init(struct summary *summary, struct reading *reading);
void summary_deinit(struct summary *summary);

/* Leaves it empty if the reading's watcher loses patience. */
void summary_read(struct summary *summary);

/* The cursor goes to the top. */
void report_pane_sort(struct report_pane *report, enum statistic sort);

/* NULL if the function was not called. */
const struct function_statistics *report_pane_find(const struct report_pane *report,
                                                   const struct label *label);
