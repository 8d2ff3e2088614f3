/* Go's strings, slices and interfaces, and a function's several results. */
#include "tracer/values/shapes.h"

static bool begins_with_members(struct members members, const char *first, const char *second)
{
    return members.count >= 2 && members.items[0].name && members.items[1].name &&
           strcmp(members.items[0].name, first) == 0 && strcmp(members.items[1].name, second) == 0;
}

/* What an interface holds is known only to the runtime, so this shows where it is. */
static void shape_interface(struct sketch *sketch, struct place place)
{
    sketch_push(sketch, place, 8);
    struct section has_type = sketch_open_either(sketch);
    sketch_text(sketch, "{data = ");
    sketch_number(sketch, MARK_POINTER, place_at(place, 8), 8);
    sketch_text(sketch, "}");
    sketch_or(sketch, &has_type);
    sketch_text(sketch, "nil");
    sketch_close_either(sketch, has_type);
}

bool shape_go(struct sketch *sketch, const struct type *type, struct place place)
{
    struct members members = type_members(type);
    bool is_string = type->size == 16 && begins_with_members(members, "str", "len");
    bool is_slice = type->size == 24 && begins_with_members(members, "array", "len");
    if ((is_string || is_slice) && members.items[0].type->kind == TYPE_POINTER) {
        const struct type *element = type_target(members.items[0].type);
        if (!shape_push_pair(sketch, place, &members.items[0], &members.items[1]))
            return true;
        if (is_string || (element->size == 1 && starts_with(element->name, "uint8")))
            sketch_counted(sketch, 1);
        else
            shape_sequence(sketch, element, "{}");
    } else if (starts_with(type->name, "runtime.") && place_has(place, 8) &&
               (begins_with_members(members, "tab", "data") ||
                begins_with_members(members, "_type", "data"))) {
        shape_interface(sketch, place);
    } else if (!type->name && !type->alias) {
        shape_members(sketch, type, place, true);
    } else {
        return false;
    }
    return true;
}
