#include "tracer/diff/parting.h"

#include "tracer/views/phrases.h"

/* Chosen so that the whole story fits on a screen. */
enum {
    OUTER_FRAMES = 2,
    INNER_FRAMES = 8,
    LINES_A_SIDE = 3
};

void parting_deinit(struct parting *parting)
{
    for (struct walk *walk = parting->walks; walk < parting->walks + SIDES; walk++) {
        ARRAY_EACH(path, &walk->paths)
            held_events_deinit(path);
        ARRAY_FREE(&walk->paths);
        thread_numbers_deinit(&walk->numbers);
        held_events_deinit(&walk->last_call);
    }
}

/* Every thread's events pass here, since a coroutine's frames may be another thread's doing. */
static void walk_pass(struct walk *walk, const struct event *event, bool is_own)
{
    struct held_events *path = TABLE_AT(&walk->paths, event->stack);
    if (is_own)
        held_events_clear(&walk->last_call);
    if (event->kind == EVENT_ENTER)
        held_events_push(path, event);
    if (event->kind != EVENT_EXIT)
        return;
    if (is_own) {
        held_events_push(&walk->last_call, held_events_last(path));
        held_events_push(&walk->last_call, event);
    }
    held_events_pop(path);
}

static void walk_advance(struct walk *walk)
{
    if (walk->step)
        walk_pass(walk, walk->step, true);
    while (walk->rest.count || (walk->rest = reading_next(walk->reading)).count) {
        walk->step = walk->rest.items++;
        walk->rest.count--;
        if (thread_number_of(&walk->numbers, walk->step) == walk->thread &&
            event_is_step(walk->step)) {
            walk->stack = walk->step->stack;
            return;
        }
        walk_pass(walk, walk->step, false);
    }
    walk->step = NULL;
}

static bool values_are_alike(struct parting *parting, struct likeness *likeness,
                             const struct event *older, const struct event *newer)
{
    return likeness_of_values(likeness, parting->walks[SIDE_OLD].reading, older) ==
           likeness_of_values(likeness, parting->walks[SIDE_NEW].reading, newer);
}

void parting_find(struct parting *parting, struct likeness *likeness)
{
    struct walk *older = &parting->walks[SIDE_OLD], *newer = &parting->walks[SIDE_NEW];
    for (;;) {
        walk_advance(older);
        walk_advance(newer);
        if (older->step)
            parting->time_ns = older->step->time_ns;
        if (!older->step || !newer->step ||
            likeness_of_shape(older->reading, older->step) !=
                likeness_of_shape(newer->reading, newer->step) ||
            (likeness->has_values &&
             !values_are_alike(parting, likeness, older->step, newer->step)))
            return;
        parting->calls += older->step->kind == EVENT_ENTER;
    }
}

static void begin_line(struct output *output, enum style style, const char *gutter, uint32_t level)
{
    output_style(output, style);
    text_add_format(&output->text, "%-4s", gutter);
    text_add_indent(&output->text, level);
}

static void end_line(struct output *output)
{
    output_style(output, STYLE_PLAIN);
    text_add_char(&output->text, '\n');
}

static bool add_result(struct text *text, struct reading *reading, const struct event *exit)
{
    size_t start = text->length;
    text_add(text, " = ");
    bool is_known = reading_add_result(reading, text, exit);
    if (!is_known)
        text->length = start;
    return is_known;
}

static void add_ending(struct text *text, struct reading *reading, const struct event *exit)
{
    add_result(text, reading, exit);
    text_add_char(text, ';');
    if (exit->how != HOW_RETURN)
        text_add_format(text, " /* %s */", how_name(exit->how));
}

static void add_close(struct text *text, struct reading *reading, const struct event *exit)
{
    text_add_char(text, '}');
    const char *end = add_result(text, reading, exit) ? ";" : "";
    text_add_format(text, "%s /* %s", end, reading_label(reading, exit)->shown);
    if (exit->how != HOW_RETURN)
        text_add_format(text, ": %s", how_name(exit->how));
    text_add(text, " */");
}

/* `call` is an enter, which is shown as open, or an enter and its exit. */
static void add_call(struct text *text, struct reading *reading, struct batch call)
{
    const struct label *label = reading_label(reading, call.items);
    text_add_format(text, "%s(", label->shown);
    reading_add_arguments(reading, text, call.items, NULL);
    text_add_char(text, ')');
    if (call.count == 2)
        add_ending(text, reading, &call.items[1]);
    else
        text_add(text, call.items->kind == EVENT_INLINE ? "; /* inlined */" : " {");
    if (reading->options->shows_source && *label->file)
        text_add_format(text, " /* %s:%u */", label->shown_file, label->line);
}

/* A call that both runs made: once, or once for each if its values differ. */
static void add_shared_call(struct parting *parting, struct likeness *likeness,
                            struct output *output, const struct batch calls[static SIDES],
                            uint32_t level)
{
    bool is_alike = true;
    for (size_t i = 0; i < calls[SIDE_OLD].count; i++)
        is_alike &= values_are_alike(parting, likeness, &calls[SIDE_OLD].items[i],
                                     &calls[SIDE_NEW].items[i]);
    for (enum side side = SIDE_OLD; side < (is_alike ? SIDE_NEW : SIDES); side++) {
        begin_line(output, STYLE_PLAIN, is_alike ? "" : side == SIDE_OLD ? "old" : "new", level);
        add_call(&output->text, parting->walks[side].reading, calls[side]);
        end_line(output);
    }
}

static struct batch walk_path(struct walk *walk)
{
    return walk->step ? held_events_batch(TABLE_AT(&walk->paths, walk->stack)) : (struct batch){0};
}

/* Returns the level of the lines that follow. */
static uint32_t add_path(struct parting *parting, struct likeness *likeness, struct output *output,
                         const struct batch paths[static SIDES])
{
    uint32_t level = 0;
    for (size_t i = 0, depth = paths[SIDE_OLD].count; i < depth; i++, level++) {
        if (i == OUTER_FRAMES && depth > OUTER_FRAMES + INNER_FRAMES + 1) {
            begin_line(output, STYLE_FAINT, "", level++);
            text_add_format(&output->text, "... %zu more frames", depth - INNER_FRAMES - i);
            end_line(output);
            i = depth - INNER_FRAMES;
        }
        struct batch enters[SIDES] = {{&paths[SIDE_OLD].items[i], 1},
                                      {&paths[SIDE_NEW].items[i], 1}};
        add_shared_call(parting, likeness, output, enters, level);
    }
    struct batch calls[SIDES] = {held_events_batch(&parting->walks[SIDE_OLD].last_call),
                                 held_events_batch(&parting->walks[SIDE_NEW].last_call)};
    if (calls[SIDE_OLD].count)
        add_shared_call(parting, likeness, output, calls, level);
    return level;
}

/* Moves past the next step, and if that begins a call, past its end. Adds it to `text`. */
static void walk_over(struct walk *walk, struct text *text)
{
    struct event first = *walk->step;
    if (first.kind == EVENT_INLINE)
        add_call(text, walk->reading, (struct batch){walk->step, 1});
    else if (first.kind != EVENT_ENTER)
        text_add_mark(text, walk->step);
    SCOPED(held_events_deinit) struct held_events call = {0};
    held_events_push(&call, walk->step);
    do
        walk_advance(walk);
    while (first.kind == EVENT_ENTER && walk->step &&
           !(walk->step->kind == EVENT_EXIT && walk->step->stack == first.stack &&
             walk->step->depth == first.depth));
    if (first.kind != EVENT_ENTER)
        return;
    if (walk->step)
        held_events_push(&call, walk->step);
    add_call(text, walk->reading, held_events_batch(&call));
    walk_advance(walk);
}

/* What one run did from here to the end of the innermost frame. */
static void add_side(struct walk *walk, struct output *output, enum side side, uint32_t level)
{
    enum style style = side == SIDE_OLD ? STYLE_OLD : STYLE_NEW;
    const char *gutter = side == SIDE_OLD ? "-" : "+";
    uint64_t lines = 0;
    SCOPED_TEXT struct text line = {0};
    for (; walk->step && walk->step->kind != EVENT_EXIT; line.length = 0) {
        walk_over(walk, &line);
        if (lines++ < LINES_A_SIDE) {
            begin_line(output, style, gutter, level);
            text_add_bytes(&output->text, line.bytes, line.length);
            end_line(output);
        }
    }
    if (lines > LINES_A_SIDE) {
        begin_line(output, style, gutter, level);
        text_add(&output->text, "... and ");
        text_add_count(&output->text, lines - LINES_A_SIDE);
        text_add(&output->text, " more");
        end_line(output);
    }
    if (walk->step) {
        begin_line(output, style, gutter, level - (level > 0));
        add_close(&output->text, walk->reading, walk->step);
        end_line(output);
    } else if (!lines) {
        begin_line(output, style, gutter, level);
        text_add(&output->text, "nothing more");
        end_line(output);
    }
}

void parting_print(struct parting *parting, struct likeness *likeness, struct output *output)
{
    struct batch paths[SIDES] = {walk_path(&parting->walks[SIDE_OLD]),
                                 walk_path(&parting->walks[SIDE_NEW])};
    /* Two threads that switch to different coroutines have no path in common. */
    if (paths[SIDE_OLD].count != paths[SIDE_NEW].count)
        paths[SIDE_OLD].count = paths[SIDE_NEW].count = 0;

    output_style(output, STYLE_HEADING);
    text_add(&output->text, "The runs part ways");
    if (paths[SIDE_OLD].count) {
        const struct event *innermost = &paths[SIDE_OLD].items[paths[SIDE_OLD].count - 1];
        text_add_format(&output->text, " in %s",
                        reading_label(parting->walks[SIDE_OLD].reading, innermost)->shown);
    }
    text_add(&output->text, ", after ");
    text_add_count(&output->text, parting->calls);
    text_add(&output->text, parting->calls == 1 ? " call:" : " calls:");
    end_line(output);

    uint32_t level = add_path(parting, likeness, output, paths);
    for (enum side side = SIDE_OLD; side < SIDES; side++)
        add_side(&parting->walks[side], output, side, level);
}
