#include "tracer/tui/summary.h"

#include "tracer/views/graph.h"
#include "tracer/views/phrases.h"
#include "tracer/views/report.h"

static uint64_t graph_place_of(const struct graph_pane *graph, const struct call_node *node)
{
    return node && node->label ? graph->places[node->index] : NOWHERE;
}

static bool graph_is_folded(const struct pane *pane, const struct call_node *node)
{
    return folds_has(&pane->folds, node->index, node->depth - 1);
}

static bool graph_step(struct pane *pane, uint64_t *place, enum direction direction,
                       bool skips_folded)
{
    const struct graph_pane *graph = (struct graph_pane *)pane;
    uint64_t next = *place;
    if (!list_step(graph->nodes.count, &next, direction))
        return false;
    const struct call_node *node = graph->nodes.items[next], *outermost = NULL;
    for (node = node->caller; skips_folded && node->label; node = node->caller) {
        if (graph_is_folded(pane, node))
            outermost = node;
    }
    if (outermost)
        next = graph_place_of(graph, direction == FORWARD ? call_node_skip(outermost) : outermost);
    if (next != NOWHERE)
        *place = next;
    return next != NOWHERE;
}

static bool graph_inspect(struct pane *pane, uint64_t place, struct line *line)
{
    const struct graph_pane *graph = (struct graph_pane *)pane;
    const struct call_node *node = graph->nodes.items[place];
    *line = (struct line){
        .label = node->label,
        .key = node->index,
        .caller = graph_place_of(graph, node->caller),
        .depth = node->depth - 1,
        .has_callees = node->first_callee,
    };
    return true;
}

static void graph_add_heading(struct pane *pane)
{
    struct text *text = &pane->reading->output.text;
    uint64_t left_out = ((struct graph_pane *)pane)->graph.calls_left_out;
    text_add(text, graph_heading(false));
    if (left_out) {
        text_add(text, " (full: ");
        text_add_count(text, left_out);
        text_add(text, " calls are left out)");
    }
}

static void graph_add_line(struct pane *pane, uint64_t place)
{
    struct text *text = &pane->reading->output.text;
    struct line line;
    graph_inspect(pane, place, &line);
    graph_add_figures(text, ((struct graph_pane *)pane)->nodes.items[place], false);
    text_add(text, "  ");
    pane_add_indent(pane, &line);
    phrase_function(pane->reading, line.label);
}

static double graph_fraction(struct pane *pane, uint64_t place)
{
    return (double)(place + 1) / (double)((struct graph_pane *)pane)->nodes.count;
}

static uint64_t graph_place_before(struct pane *pane, double fraction)
{
    return (uint64_t)(fraction * (double)((struct graph_pane *)pane)->nodes.count) - 1;
}

static const struct pane_kind graph_kind = {
    graph_step, graph_inspect,  graph_add_heading,  graph_add_line,
    NULL,       graph_fraction, graph_place_before,
};

static void graph_pane_list_nodes(struct graph_pane *graph)
{
    call_graph_sort(&graph->graph);
    graph->places = memory_allocate(graph->graph.nodes.count + 1, sizeof *graph->places);
    for (const struct call_node *node = graph->graph.root.first_callee; node;
         node = call_node_next(node)) {
        graph->places[node->index] = graph->nodes.count;
        ARRAY_PUSH(&graph->nodes, node);
    }
}

static size_t report_count(const struct pane *pane)
{
    return ((const struct report_pane *)pane)->statistics.functions.count;
}

static bool report_step(struct pane *pane, uint64_t *place, enum direction direction,
                        bool skips_folded)
{
    (void)skips_folded;
    return list_step(report_count(pane), place, direction);
}

static bool report_inspect(struct pane *pane, uint64_t place, struct line *line)
{
    const struct report_pane *report = (struct report_pane *)pane;
    *line =
        (struct line){.label = report->statistics.functions.items[place]->label, .caller = NOWHERE};
    return true;
}

/* A star stands before the title of the column that sorts. */
static void report_add_heading(struct pane *pane)
{
    const struct report_pane *report = (struct report_pane *)pane;
    struct text *text = &pane->reading->output.text;
    size_t start = text->length;
    report_add_titles(text, report->calls_width);
    char *title = text_string(text) + start;
    for (size_t column = 0; column <= report->sort; column++) {
        title += strcspn(title, " ");
        title += strspn(title, " ");
    }
    title[-1] = '*';
}

static void report_add_line(struct pane *pane, uint64_t place)
{
    const struct report_pane *report = (struct report_pane *)pane;
    report_add_row(pane->reading, report->statistics.functions.items[place], report->calls_width);
}

static double report_fraction(struct pane *pane, uint64_t place)
{
    return (double)(place + 1) / (double)report_count(pane);
}

static uint64_t report_place_before(struct pane *pane, double fraction)
{
    return (uint64_t)(fraction * (double)report_count(pane)) - 1;
}

static const struct pane_kind report_kind = {
    report_step, report_inspect,  report_add_heading,  report_add_line,
    NULL,        report_fraction, report_place_before,
};

void report_pane_sort(struct report_pane *report, enum statistic sort)
{
    report->sort = sort;
    statistics_sort(&report->statistics, sort);
    report->pane.cursor = NOWHERE;
}

const struct function_statistics *report_pane_find(const struct report_pane *report,
                                                   const struct label *label)
{
    ARRAY_EACH(function, &report->statistics.functions) {
        if ((*function)->label == label)
            return *function;
    }
    return NULL;
}

void summary_init(struct summary *summary, struct reading *reading)
{
    *summary = (struct summary){
        .graph = {pane_of_kind(&graph_kind, reading), .graph.labels = &reading->labels},
        .report = {pane_of_kind(&report_kind, reading), .statistics.labels = &reading->labels,
                   .calls_width = BRIEF_DURATION_WIDTH},
    };
}

void summary_deinit(struct summary *summary)
{
    call_graph_deinit(&summary->graph.graph);
    ARRAY_FREE(&summary->graph.nodes);
    free(summary->graph.places);
    folds_reset(&summary->graph.pane.folds, 0);
    statistics_deinit(&summary->report.statistics);
}

void summary_read(struct summary *summary)
{
    struct reading *reading = summary->graph.pane.reading;
    struct report_pane *report = &summary->report;
    struct error cannot_happen;
    if (!reading_rewind(reading, "a summary", &cannot_happen))
        return;
    for (struct batch batch; (batch = reading_next(reading)).count;) {
        call_graph_take(&summary->graph.graph, batch);
        statistics_take(&report->statistics, batch);
    }
    if (!reading->may_go_on(reading->watcher, 1, 1)) {
        summary_deinit(summary);
        summary_init(summary, reading);
        return;
    }
    graph_pane_list_nodes(&summary->graph);
    report_pane_sort(report, report->sort);
    report->calls_width = report_calls_width(&report->statistics);
    summary->is_read = true;
}
