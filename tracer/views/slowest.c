#include "tracer/views/slowest.h"

#include "tracer/filters/held_events.h"
#include "tracer/views/call_graph.h"
#include "tracer/views/duration.h"
#include "tracer/views/phrases.h"
#include "tracer/views/ranking.h"

enum {
    /* Of a long path, only its two ends are kept. */
    OUTER_CALLERS = 4,
    INNER_CALLERS = 12,
    /* What a slow call called is merged, to this depth. */
    CALLEE_LEVELS = 4,
    MOST_CALLEE_NODES = 512,
    /* Callees that took less than one part in this many are summed up, after the first few. */
    NOTABLE_PARTS = 50,
    ALWAYS_SHOWN_CALLEES = 5,
};

struct slow_call {
    /* The enters of the callers that are kept, then its own enter and its exit. */
    struct held_events path;
    uint32_t depth;
    /* The nearest slow call among its callers, or NULL. */
    const struct slow_call *within;
    /* Its own node is the first. */
    struct call_graph callees;
    /* By node: the enter and the exit of its first call. */
    ARRAY(struct held_events) samples;
    /* While it is open: the node of its innermost frame that has one. */
    struct call_node *node;
};

struct slowest_stack {
    struct held_events enters;
    /* The slow calls that are open, outermost first. */
    ARRAY(struct slow_call *) open;
};

struct slowest {
    struct reading *reading;
    /* The slowest first. */
    struct slow_call *calls;
    size_t count, unfinished;
    struct map by_ordinal;
    uint64_t enters;
    ARRAY(struct slowest_stack) stacks;
};

static void slow_call_begin(struct slow_call *call, struct held_events *enters)
{
    struct batch path = held_events_batch(enters);
    call->depth = path.count - 1;
    call->node = &call->callees.root;
    for (size_t i = 0; i < path.count; i++) {
        if (i < OUTER_CALLERS || i + INNER_CALLERS >= call->depth)
            held_events_push(&call->path, &path.items[i]);
    }
}

static void slow_call_take(struct slow_call *call, const struct event *event,
                           const struct label *label)
{
    struct call_node *node = call->node;
    uint32_t level = event->depth - call->depth;
    if (event->kind == EVENT_ENTER && level == node->depth) {
        if (level > 1 && call->callees.nodes.count >= MOST_CALLEE_NODES)
            return;
        call->node = node = call_graph_callee(&call->callees, node, label);
        node->calls++;
    } else if (event->kind == EVENT_EXIT && level + 1 == node->depth) {
        node->total_ns += event->duration_ns;
        call->node = node->caller;
    } else {
        return;
    }
    if (node->calls == 1)
        held_events_push(TABLE_AT(&call->samples, node->index), event);
}

static void slowest_take(struct slowest *slowest, const struct event *event)
{
    struct slowest_stack *stack = TABLE_AT(&slowest->stacks, event->stack);
    if (event->kind == EVENT_ENTER) {
        held_events_push(&stack->enters, event);
        struct slow_call *call = map_get(&slowest->by_ordinal, slowest->enters++);
        if (call) {
            slow_call_begin(call, &stack->enters);
            call->within = stack->open.count ? ARRAY_LAST(&stack->open) : NULL;
            ARRAY_PUSH(&stack->open, call);
        }
    }
    for (size_t i = stack->open.count;
         i-- && event->depth <= stack->open.items[i]->depth + CALLEE_LEVELS;)
        slow_call_take(stack->open.items[i], event, reading_label(slowest->reading, event));
    if (event->kind == EVENT_EXIT) {
        held_events_pop(&stack->enters);
        if (stack->open.count && ARRAY_LAST(&stack->open)->depth == event->depth) {
            held_events_push(&stack->open.items[--stack->open.count]->path, event);
            slowest->unfinished--;
        }
    }
}

static void slowest_gather(struct slowest *slowest)
{
    for (struct batch batch;
         slowest->unfinished && (batch = reading_next(slowest->reading)).count;) {
        for (const struct event *event = batch.items; batch.count--; event++) {
            if (event->kind == EVENT_ENTER || event->kind == EVENT_EXIT)
                slowest_take(slowest, event);
        }
    }
}

static void add_margin(struct text *text, const uint64_t *duration_ns, uint32_t level)
{
    if (duration_ns)
        text_add_duration_column(text, *duration_ns);
    else
        text_add_spaces(text, DURATION_WIDTH);
    text_add_indent(text, level + 1);
}

static void end_line(struct reading *reading, const struct label *label)
{
    output_style(&reading->output, STYLE_FAINT);
    phrase_place(reading, label, "  ");
    output_style(&reading->output, STYLE_PLAIN);
    text_add_char(&reading->output.text, '\n');
}

static void add_node(struct reading *reading, struct slow_call *call, const struct call_node *node,
                     uint32_t level)
{
    struct output *output = &reading->output;
    add_margin(&output->text, &node->total_ns, level);
    struct batch sample = held_events_batch(&call->samples.items[node->index]);
    if (node->calls == 1 && sample.count == 2) {
        phrase_call(reading, &sample.items[0]);
        phrase_result(reading, &sample.items[1]);
        if (sample.items[1].how != HOW_RETURN)
            output_add_styled(output, STYLE_ALARM, " /* %s */", how_name(sample.items[1].how));
    } else {
        phrase_name(reading, node->label);
        text_add(&output->text, ", ");
        text_add_count(&output->text, node->calls);
        text_add(&output->text, " times");
    }
    if (node->depth == 1)
        output_add_styled(output, STYLE_ALARM, "  <--");
    end_line(reading, node->label);
}

static void add_subtree(struct reading *reading, struct slow_call *call,
                        const struct call_node *node, uint32_t level)
{
    add_node(reading, call, node, level);
    uint64_t notable_ns = call->callees.root.first_callee->total_ns / NOTABLE_PARTS;
    if (node->total_ns < notable_ns)
        return;
    uint64_t shown = 0, other_calls = 0, other_ns = 0;
    for (const struct call_node *callee = node->first_callee; callee; callee = callee->next) {
        if (shown++ < ALWAYS_SHOWN_CALLEES || callee->total_ns > notable_ns) {
            add_subtree(reading, call, callee, level + 1);
        } else {
            other_calls += callee->calls;
            other_ns += callee->total_ns;
        }
    }
    if (other_calls) {
        add_margin(&reading->output.text, &other_ns, level + 1);
        text_add(&reading->output.text, "... and ");
        text_add_count(&reading->output.text, other_calls);
        text_add(&reading->output.text, " more\n");
    }
}

/* Returns the level of the line that follows. */
static uint32_t add_callers(struct reading *reading, struct batch callers, uint32_t least_depth)
{
    struct text *text = &reading->output.text;
    uint32_t level = 0;
    for (const struct event *caller = callers.items; callers.count--; caller++) {
        if (caller->depth < least_depth)
            continue;
        add_margin(text, NULL, level++);
        phrase_call(reading, caller);
        end_line(reading, reading_label(reading, caller));
        if (caller[1].depth > caller->depth + 1) {
            add_margin(text, NULL, level++);
            text_add_format(text, "... %u more\n", caller[1].depth - caller->depth - 1);
        }
    }
    return level;
}

static void slow_call_print(struct slowest *slowest, struct slow_call *call)
{
    struct reading *reading = slowest->reading;
    struct text *text = &reading->output.text;
    struct batch path = held_events_batch(&call->path);
    const struct event *enter = &path.items[path.count - 2], *exit = enter + 1;
    output_style(&reading->output, STYLE_HEADING);
    text_add_format(text, "%s#%td: %s took ", call == slowest->calls ? "" : "\n",
                    call - slowest->calls + 1, reading_label(reading, enter)->shown);
    text_add_duration(text, exit->duration_ns);
    if (call->within) {
        text_add_format(text, ", within #%td", call->within - slowest->calls + 1);
    } else {
        text_add_format(text, " in thread %d, ", enter->tid);
        text_add_duration(text, enter->time_ns);
        text_add(text, " into the run");
    }
    output_style(&reading->output, STYLE_PLAIN);
    text_add_char(text, '\n');

    uint32_t level = add_callers(reading, (struct batch){path.items, path.count - 2},
                                 call->within ? call->within->depth : 0);
    call_graph_sort(&call->callees);
    add_subtree(reading, call, call->callees.root.first_callee, level);
    output_spill(&reading->output);
}

static void slow_call_record(struct reading *reading, struct slow_call *call,
                             struct records *records)
{
    struct batch path = held_events_batch(&call->path);
    const struct event *enter = &path.items[path.count - 2], *exit = enter + 1;
    records_add_text(records, reading_label(reading, enter)->name);
    records_add_text(records, reading_label(reading, enter)->module);
    records_add_number(records, enter->pid);
    records_add_number(records, enter->tid);
    records_add_number(records, enter->time_ns);
    records_add_number(records, exit->duration_ns);

    SCOPED_TEXT struct text cell = {0};
    reading_add_arguments(reading, &cell, enter, NULL);
    records_add_text(records, text_string(&cell));
    cell.length = 0;
    reading_add_result(reading, &cell, exit);
    records_add_text(records, text_string(&cell));
    cell.length = 0;
    for (const struct event *caller = path.items; caller < enter; caller++)
        text_add_format(&cell, "%s%s%s", cell.length ? " > " : "",
                        reading_label(reading, caller)->name,
                        caller[1].depth > caller->depth + 1 ? " > ..." : "");
    records_add_text(records, text_string(&cell));
}

static void slowest_show(struct slowest *slowest, enum table_format format)
{
    struct reading *reading = slowest->reading;
    if (format == FORMAT_TEXT) {
        for (size_t i = 0; i < slowest->count; i++)
            slow_call_print(slowest, &slowest->calls[i]);
        return;
    }
    struct records records =
        records_begin(&reading->output, format,
                      "function,module,pid,tid,time_ns,duration_ns,arguments,value,callers");
    for (size_t i = 0; i < slowest->count; i++)
        slow_call_record(reading, &slowest->calls[i], &records);
    records_end(&records);
}

static void slowest_deinit(struct slowest *slowest)
{
    for (struct slow_call *call = slowest->calls; slowest->count--; call++) {
        held_events_deinit(&call->path);
        call_graph_deinit(&call->callees);
        ARRAY_EACH(sample, &call->samples)
            held_events_deinit(sample);
        ARRAY_FREE(&call->samples);
    }
    ARRAY_EACH(stack, &slowest->stacks) {
        held_events_deinit(&stack->enters);
        ARRAY_FREE(&stack->open);
    }
    ARRAY_FREE(&slowest->stacks);
    map_deinit(&slowest->by_ordinal);
    free(slowest->calls);
}

bool slowest_print(struct reading *reading, size_t count, enum table_format format,
                   struct selection *selection, struct error *error)
{
    if (!reading_rewind(reading, "--slowest", error))
        return false;
    SCOPED_ARRAY struct ranked_calls ranked = ranking_find_slowest(reading, count, selection);
    if (!selection_check(selection, error) || !reading_rewind(reading, "--slowest", error))
        return false;

    SCOPED(slowest_deinit)
    struct slowest slowest = {
        .reading = reading,
        .calls = memory_allocate(count, sizeof(struct slow_call)),
        .count = ranked.count,
        .unfinished = ranked.count,
    };
    for (size_t i = 0; i < ranked.count; i++)
        map_put(&slowest.by_ordinal, ranked.items[i].ordinal, &slowest.calls[i]);
    slowest_gather(&slowest);
    if (slowest.unfinished)
        return error_set(error, "the trace changed while it was being read; try again");
    slowest_show(&slowest, format);
    return true;
}
