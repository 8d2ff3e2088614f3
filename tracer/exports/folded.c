/*
 * Self times gather in a call graph. Readers add up repeated lines, so a graph that is full is
 * written out and begun again: memory is bounded, and no path is lost.
 */
#include "tracer/exports/folded.h"

#include "tracer/exports/slices.h"
#include "tracer/views/call_graph.h"

enum {
    /* Each line spells out its whole path, so the output grows with the square of the depth. */
    MOST_DEPTH = 2048,
    MOST_NODES = 1 << 18,
};

struct folded_frame {
    const struct label *label;
    /* NULL until it or a callee has ended since the graph was begun. */
    struct call_node *node;
    uint64_t callees_ns;
};

struct folded_frames ARRAY_OF(struct folded_frame);

struct folded {
    struct reading *reading;
    /* A node's `total_ns` holds its self time. */
    struct call_graph graph;
    ARRAY(struct folded_frames) stacks;
    uint64_t too_deep;
};

/* Nothing can be escaped: a ";" splits frames, and a last " 2" is read as a second count. */
static void add_frame(struct text *path, const struct label *label, bool shows_source)
{
    size_t start = path->length;
    text_add_bytes(path, label->shown, label->shown_length);
    if (shows_source && *label->file)
        text_add_format(path, " (%s:%u)", label->shown_file, label->line);
    char *frame = text_string(path) + start;
    for (char *at = frame; (at = strchr(at, ';'));)
        *at = ':';
    char *space = strrchr(frame, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
}

static void folded_write(struct folded *folded)
{
    struct output *output = &folded->reading->output;
    SCOPED_TEXT struct text path = {0};
    size_t ends[MOST_DEPTH + 1] = {0};
    for (const struct call_node *node = folded->graph.root.first_callee; node && !output->failure;
         node = call_node_next(node)) {
        path.length = ends[node->depth - 1];
        if (node->depth > 1)
            text_add_char(&path, ';');
        add_frame(&path, node->label, folded->reading->options->shows_source);
        ends[node->depth] = path.length;
        if (!node->total_ns)
            continue;
        text_add_bytes(&output->text, path.bytes, path.length);
        text_add_char(&output->text, ' ');
        text_add_unsigned(&output->text, node->total_ns);
        text_add_char(&output->text, '\n');
        output_spill(output);
    }
}

static void folded_flush(struct folded *folded)
{
    folded_write(folded);
    call_graph_deinit(&folded->graph);
    folded->graph = (struct call_graph){0};
    ARRAY_EACH(frames, &folded->stacks) {
        ARRAY_EACH(frame, frames)
            frame->node = NULL;
    }
}

/* The node of the innermost frame. */
static struct call_node *folded_find_node(struct folded *folded, struct folded_frames *frames)
{
    if (UNLIKELY(folded->graph.nodes.count >= MOST_NODES))
        folded_flush(folded);
    size_t known = frames->count;
    while (known && !frames->items[known - 1].node)
        known--;
    struct call_node *node = known ? frames->items[known - 1].node : &folded->graph.root;
    for (; known < frames->count; known++) {
        node = call_graph_callee(&folded->graph, node, frames->items[known].label);
        frames->items[known].node = node;
    }
    return node;
}

static void folded_exit(struct folded *folded, struct folded_frames *frames,
                        const struct event *exit)
{
    uint64_t callees_ns = LESSER(ARRAY_LAST(frames).callees_ns, exit->duration_ns);
    folded_find_node(folded, frames)->total_ns += exit->duration_ns - callees_ns;
    if (--frames->count)
        ARRAY_LAST(frames).callees_ns += exit->duration_ns;
}

bool folded_export(struct reading *reading, struct error *error)
{
    struct folded folded = {.reading = reading};
    READING_EACH(event, reading) {
        struct folded_frames *frames = TABLE_AT(&folded.stacks, event->stack);
        if (UNLIKELY(event->depth >= MOST_DEPTH)) {
            folded.too_deep += event->kind == EVENT_ENTER;
        } else if (event->kind == EVENT_ENTER) {
            ARRAY_PUSH(frames, (struct folded_frame){.label = reading_label(reading, event)});
        } else if (event->kind == EVENT_EXIT && frames->count) {
            folded_exit(&folded, frames, event);
        }
    }
    folded_flush(&folded);
    ARRAY_EACH(frames, &folded.stacks)
        ARRAY_FREE(frames);
    ARRAY_FREE(&folded.stacks);
    return export_finish(reading, folded.too_deep, MOST_DEPTH, error);
}
