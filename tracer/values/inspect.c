#include "tracer/values/inspect.h"

#include "tracer/values/printer.h"
#include "tracer/values/shapes.h"

const struct value_limits VALUE_LIMITS_FULL = {
    .string_length = 200, .elements = 200, .leaves = 4000};
const struct value_limits VALUE_LIMITS_BRIEF = {.string_length = 200, .elements = 8, .leaves = 32};

/* A frame may know only some registers and entry values: a piece that needs another is missing. */
static struct location drop_unknown_pieces(struct location location, const struct machine *machine,
                                           struct pool *pool)
{
    if (location.count == 0)
        return location;
    struct piece *pieces = pool_copy(pool, location.items, location.count * sizeof *pieces);
    for (struct piece *piece = pieces; piece < pieces + location.count; piece++) {
        uint8_t bytes[64];
        uint64_t word;
        bool is_known =
            piece->kind == PIECE_REGISTER
                ? machine->read_register(machine, piece->register_number, bytes,
                                         LESSER(piece->size, sizeof bytes))
                : !piece->recipe.count || recipe_run(piece->recipe, machine, NULL, &word);
        if (!is_known)
            *piece = (struct piece){.kind = PIECE_MISSING, .size = piece->size};
        else if (piece->kind == PIECE_STACK)
            piece->kind = PIECE_MEMORY;
    }
    return (struct location){pieces, location.count};
}

void variable_print(struct text *text, const struct variable *variable,
                    const struct machine *machine, const struct value_limits *limits,
                    const struct value_style *style)
{
    SCOPED(pool_deinit) struct pool pool = {0};
    struct variable known = *variable;
    known.location = drop_unknown_pieces(variable->location, machine, &pool);

    SCOPED(sketch_deinit) struct sketch sketch = {.limits = *limits};
    sketch_budget(&sketch, PAYLOAD_ROOM);
    shape_variable(&sketch, &known);

    SCOPED_ARRAY struct buffer payload = {0};
    bool has_run = recipe_run(steps_since(&sketch.steps, 0), machine, &payload, NULL);
    struct printer printer = {.text = text,
                              .style = style,
                              .payload = cursor_over((struct bytes){payload.items, payload.count})};
    size_t start = text->length;
    if (!has_run ||
        !printer_run(&printer, (struct bytes){sketch.template.items, sketch.template.count})) {
        text->length = start;
        text_add(text, "<unreadable>");
    }
}
