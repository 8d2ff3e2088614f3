#include "tracer/values/sketch.h"

enum {
    STEPS_PER_LEAF = 24,
    /* Leaves room for the words that one more level pushes for a moment. */
    DEEPEST_STACK = RECIPE_MAX_DEPTH - 7,
    DEEPEST_NESTING = 20,
    /* More than any number takes, with the bytes that guard it. */
    LEAF_ROOM = 64,
    MOST_NAMES = 4096,
};

void sketch_restart(struct sketch *sketch)
{
    *sketch = (struct sketch){sketch->steps, sketch->template, sketch->limits, .depth = 0};
    sketch->steps.count = sketch->template.count = 0;
}

void sketch_deinit(struct sketch *sketch)
{
    ARRAY_FREE(&sketch->steps);
    ARRAY_FREE(&sketch->template);
}

void sketch_budget(struct sketch *sketch, size_t room)
{
    sketch->leaves_left = sketch->limits.leaves;
    sketch->room = room;
    sketch->last_step = sketch->steps.count + STEPS_PER_LEAF * sketch->leaves_left;
}

bool sketch_is_spent(const struct sketch *sketch)
{
    return sketch->leaves_left == 0 || sketch->room < LEAF_ROOM ||
           sketch->steps.count > sketch->last_step || sketch->depth > DEEPEST_STACK ||
           sketch->nesting > DEEPEST_NESTING;
}

size_t sketch_spend(struct sketch *sketch, size_t size)
{
    size = LESSER(size, sketch->room);
    sketch->room -= size;
    sketch->leaves_left -= sketch->leaves_left != 0;
    return size;
}

void sketch_operand(struct sketch *sketch, uint64_t number, size_t size)
{
    ARRAY_APPEND(&sketch->template, &number, size);
}

void sketch_mark(struct sketch *sketch, enum mark mark, uint8_t operand)
{
    sketch_operand(sketch, mark | operand << 8, 2);
}

void sketch_text(struct sketch *sketch, const char *text)
{
    struct buffer *template = &sketch->template;
    for (size_t left = strlen(text); left;) {
        if (!sketch->text_end || sketch->text_end != template->count ||
            template->items[sketch->text_length_at] == UINT8_MAX) {
            sketch_mark(sketch, MARK_TEXT, 0);
            sketch->text_length_at = template->count - 1;
        }
        size_t size = LESSER(left, (size_t)UINT8_MAX - template->items[sketch->text_length_at]);
        ARRAY_APPEND(template, text, size);
        template->items[sketch->text_length_at] += size;
        sketch->text_end = template->count;
        text += size;
        left -= size;
    }
}

void sketch_argument(struct sketch *sketch, const char *name)
{
    size_t length = name ? strnlen(name, UINT16_MAX) : 0;
    sketch_operand(sketch, MARK_ARGUMENT | length << 8, 3);
    ARRAY_APPEND(&sketch->template, name, length);
}

size_t sketch_open_body(struct sketch *sketch)
{
    sketch_operand(sketch, 0, 4);
    return sketch->template.count;
}

void sketch_close_body(struct sketch *sketch, size_t opened)
{
    uint32_t size = sketch->template.count - opened;
    memcpy(sketch->template.items + opened - sizeof size, &size, sizeof size);
    sketch->text_end = 0;
}

bool place_has(struct place place, uint64_t size)
{
    return place.held || location_has(place.location, place.offset, size);
}

void sketch_pick(struct sketch *sketch, unsigned depth)
{
    steps_add(&sketch->steps, STEP_PICK, sketch->depth++ - depth);
}

void sketch_drop(struct sketch *sketch)
{
    steps_add(&sketch->steps, STEP_DROP, 0);
    sketch->depth--;
}

void sketch_push(struct sketch *sketch, struct place place, size_t size)
{
    if (place.held) {
        sketch_pick(sketch, place.held);
        steps_apply(&sketch->steps, STEP_ADD, place.offset);
        steps_load(&sketch->steps, STEP_LOAD, size);
    } else {
        steps_push_bytes(&sketch->steps, place.location, place.offset, size);
        sketch->depth++;
    }
}

void sketch_push_recipe(struct sketch *sketch, struct recipe recipe)
{
    steps_add_recipe(&sketch->steps, recipe);
    sketch->depth++;
}

void sketch_emit(struct sketch *sketch, struct place place, size_t size)
{
    if (!place.held) {
        steps_emit_bytes(&sketch->steps, place.location, place.offset, size);
        return;
    }
    sketch_pick(sketch, place.held);
    steps_apply(&sketch->steps, STEP_ADD, place.offset);
    steps_add_sized(&sketch->steps, STEP_EMIT_MEMORY, size);
    sketch->depth--;
}

void sketch_emit_byte(struct sketch *sketch, uint8_t byte)
{
    steps_add(&sketch->steps, STEP_CONSTANT, byte);
    steps_add_sized(&sketch->steps, STEP_EMIT, 1);
    sketch->room -= sketch->room != 0;
}

/* The payload holds a result's pieces in order, less the missing ones. */
static size_t offset_in_registers(struct place place)
{
    uint64_t offset = place.offset;
    const struct piece *holder = location_piece_at(place.location, &offset);
    for (const struct piece *piece = place.location.items; piece < holder; piece++)
        offset += piece->kind == PIECE_MISSING ? 0 : piece->size;
    return offset;
}

void sketch_fetch(struct sketch *sketch, struct place place, size_t size)
{
    sketch_spend(sketch, size);
    if (sketch->has_registers && !place.held)
        sketch_mark(sketch, MARK_AT, offset_in_registers(place));
    else
        sketch_emit(sketch, place, size);
}

void sketch_number(struct sketch *sketch, enum mark mark, struct place place, size_t size)
{
    if (!place_has(place, size)) {
        sketch_text(sketch, "<optimized out>");
        return;
    }
    sketch_fetch(sketch, place, size);
    sketch_mark(sketch, mark, size);
    sketch->points_at_code |= mark == MARK_CODE;
}

void sketch_counted(struct sketch *sketch, size_t character_size)
{
    size_t most = LESSER(sketch->limits.string_length * character_size, RUN_LENGTH_MASK);
    most = ROUND_DOWN(sketch_spend(sketch, most + 2), character_size);
    steps_apply(&sketch->steps, STEP_MULTIPLY, character_size);
    steps_add_sized(&sketch->steps, STEP_EMIT_COUNTED,
                    LESSER(most, sketch->limits.string_length * character_size));
    sketch->depth -= 2;
    sketch_mark(sketch, MARK_RUN, character_size);
}

struct section sketch_open_guard(struct sketch *sketch, enum mark mark)
{
    sketch->room -= sketch->room != 0;
    sketch_operand(sketch, mark, 1);
    return (struct section){steps_open(&sketch->steps, STEP_TRY), sketch_open_body(sketch)};
}

void sketch_close_guard(struct sketch *sketch, struct section section)
{
    steps_close(&sketch->steps, section.step);
    sketch_close_body(sketch, section.body);
}

static struct section open_branch(struct sketch *sketch, uint8_t selector)
{
    struct section section = {steps_open(&sketch->steps, STEP_SKIP_IF_ZERO),
                              sketch_open_body(sketch)};
    sketch->depth--;
    sketch_emit_byte(sketch, selector);
    return section;
}

static void switch_branch(struct sketch *sketch, struct section *section, uint8_t selector)
{
    sketch_close_body(sketch, section->body);
    section->step = steps_open_else(&sketch->steps, section->step);
    sketch_emit_byte(sketch, selector);
}

struct section sketch_open_optional(struct sketch *sketch)
{
    sketch_operand(sketch, MARK_OPTIONAL, 1);
    return open_branch(sketch, 1);
}

void sketch_close_optional(struct sketch *sketch, struct section section)
{
    switch_branch(sketch, &section, 0);
    steps_close(&sketch->steps, section.step);
}

struct section sketch_open_either(struct sketch *sketch)
{
    sketch_mark(sketch, MARK_CHOICE, 2);
    return open_branch(sketch, 0);
}

void sketch_or(struct sketch *sketch, struct section *section)
{
    switch_branch(sketch, section, 1);
    section->body = sketch_open_body(sketch);
}

void sketch_close_either(struct sketch *sketch, struct section section)
{
    sketch_close_guard(sketch, section);
}

/* By value, and then as declared, so that the first of two names for a value is the one shown. */
static int compare_rows(const void *left_row, const void *right_row)
{
    const struct name_row *left = left_row, *right = right_row;
    return left->value != right->value ? ORDER_OF(left->value, right->value)
                                       : ORDER_OF(left->name, right->name);
}

void sketch_names(struct sketch *sketch, size_t size, enum naming naming, const struct name *names,
                  size_t count, const char *prefix)
{
    count = LESSER(count, MOST_NAMES);
    sketch_mark(sketch, MARK_NAMED, size);
    sketch_operand(sketch, naming | count << 8, 3);
    size_t rows = sketch->template.count;
    ARRAY_RESERVE(&sketch->template, count * sizeof(struct name_row));
    sketch->template.count += count * sizeof(struct name_row);

    size_t body = sketch_open_body(sketch);
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        struct name_row row = {names[i].value, names[i].mask, sketch->template.count - body};
        memcpy(sketch->template.items + rows + i * sizeof row, &row, sizeof row);
        is_sorted &= i == 0 || names[i - 1].value <= row.value;
        if (prefix) {
            ARRAY_APPEND(&sketch->template, prefix, strlen(prefix));
            ARRAY_APPEND(&sketch->template, "::", 2);
        }
        ARRAY_APPEND(&sketch->template, names[i].text, strlen(names[i].text) + 1);
    }
    sketch_close_body(sketch, body);
    if (!is_sorted && naming != NAMING_LIBRARY_FLAGS)
        qsort(sketch->template.items + rows, count, sizeof(struct name_row), compare_rows);
}
