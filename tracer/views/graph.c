#include "tracer/views/graph.h"

#include "tracer/views/duration.h"
#include "tracer/views/phrases.h"

enum {
    CALLS_WIDTH = 14,
    MOST_CALLER_LEVELS = 256
};

const char *graph_heading(bool is_inverted)
{
    return is_inverted ? "#      TOTAL         CALLS  FUNCTION <- CALLER"
                       : "#      TOTAL        SELF         CALLS  FUNCTION";
}

void graph_add_figures(struct text *text, const struct call_node *node, bool is_inverted)
{
    text_add_duration_column(text, node->total_ns);
    if (!is_inverted)
        text_add_duration_column(text, call_node_self_ns(node));
    text_add_count_column(text, node->calls, CALLS_WIDTH);
}

static void graph_add_lines(struct reading *reading, struct call_graph *graph, bool is_inverted)
{
    struct output *output = &reading->output;
    if (!graph->nodes.count)
        return;
    call_graph_sort(graph);
    output_add_styled(output, STYLE_HEADING, "%s", graph_heading(is_inverted));
    text_add_char(&output->text, '\n');
    for (const struct call_node *node = graph->root.first_callee; node && !output->failure;
         node = call_node_next(node)) {
        graph_add_figures(&output->text, node, is_inverted);
        text_add_indent(&output->text, node->depth);
        if (is_inverted && node->depth > 1)
            text_add(&output->text, "<- ");
        phrase_function(reading, node->label);
        text_add_char(&output->text, '\n');
        output_spill(output);
    }
}

/*
 * Adds the calls of `node` to each of its callers. A recursive call's path stops at the call that
 * it is nested in, whose time already holds its own.
 */
static void graph_invert_path(struct call_graph *callers, const struct call_node *node)
{
    const struct call_node *top = node->caller;
    for (size_t level = 1; top->label && top->label != node->label && level < MOST_CALLER_LEVELS;
         level++)
        top = top->caller;
    bool is_nested = top->label == node->label;

    struct call_node *inverted = &callers->root;
    for (const struct call_node *step = node; step != top->caller && step->label;
         step = step->caller) {
        inverted = call_graph_callee(callers, inverted, step->label);
        if (!inverted) {
            callers->calls_left_out += node->calls;
            return;
        }
        inverted->calls += node->calls;
        inverted->total_ns += is_nested ? 0 : node->total_ns;
    }
}

bool graph_print(struct reading *reading, struct selection *selection, struct error *error)
{
    SCOPED_CALL_GRAPH struct call_graph graph = {.labels = &reading->labels};
    for (struct batch batch; (batch = reading_next(reading)).count;)
        call_graph_take(&graph, batch);
    if (!selection_check(selection, error))
        return false;

    SCOPED_CALL_GRAPH struct call_graph callers = {.labels = &reading->labels};
    bool is_inverted = selection->option;
    ARRAY_EACH(node, &graph.nodes) {
        if (is_inverted && selection_has(selection, (*node)->label))
            graph_invert_path(&callers, *node);
    }
    graph_add_lines(reading, is_inverted ? &callers : &graph, is_inverted);

    uint64_t left_out = graph.calls_left_out + callers.calls_left_out;
    if (left_out) {
        text_add(&reading->output.text, "\n# The graph is full: ");
        text_add_count(&reading->output.text, left_out);
        text_add(&reading->output.text,
                 " calls on further paths are left out. Narrow it with -F, -C or -D.\n");
    }
    return true;
}
