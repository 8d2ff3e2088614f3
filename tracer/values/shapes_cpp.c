/*
 * The types of C++'s standard library, in libstdc++ and libc++, as what they hold.
 *
 * Fields are found by name, so a layout that is not recognised prints as a plain struct.
 */
#include "tracer/values/shapes.h"

static bool is_in_memory(struct place place)
{
    return place.held || location_in_memory(place.location);
}

static void push_address(struct sketch *sketch, struct place place)
{
    if (place.held)
        sketch_pick(sketch, place.held);
    else
        sketch_push_recipe(sketch, place.location.items->recipe);
    steps_apply(&sketch->steps, STEP_ADD, place.offset);
}

/* The lowest bit says that it is long. A short one has its length above that bit, then its text. */
static void shape_llvm_string(struct sketch *sketch, struct place place, size_t character_size)
{
    sketch_push(sketch, place, 1);
    steps_apply(&sketch->steps, STEP_AND, 1);
    struct section is_long = sketch_open_either(sketch);
    sketch_push(sketch, place_at(place, 16), 8);
    sketch_push(sketch, place_at(place, 8), 8);
    sketch_counted(sketch, character_size);
    sketch_or(sketch, &is_long);
    push_address(sketch, place_at(place, character_size));
    sketch_push(sketch, place, 1);
    steps_apply(&sketch->steps, STEP_SHIFT_RIGHT, 1);
    sketch_counted(sketch, character_size);
    sketch_close_either(sketch, is_long);
}

/* Compilers often leave this class to the library's own DWARF, so its layout is spelt out here. */
static bool shape_string(struct sketch *sketch, const struct type *type, struct place place)
{
    static const struct member text = {.type = &C_STRING}, length = {.type = &C_LONG, .offset = 8};
    const char *character = type->name + strlen("basic_string<");
    size_t size = starts_with(character, "char,") || starts_with(character, "char8_t,")       ? 1
                  : starts_with(character, "char16_t,")                                       ? 2
                  : starts_with(character, "wchar_t,") || starts_with(character, "char32_t,") ? 4
                                                                                              : 0;
    const char *name = type_qualified_name(type);
    if (!size || !strstr(character, "std::allocator<") == !strstr(character, "::__1::allocator<"))
        return false;
    if (starts_with(name, "std::__cxx11::")) {
        if (shape_push_pair(sketch, place, &text, &length))
            sketch_counted(sketch, size);
    } else if (starts_with(name, "std::__1::") && is_in_memory(place)) {
        shape_llvm_string(sketch, place, size);
    } else if (starts_with(name, "std::basic_string<char,")) {
        shape_value(sketch, &C_STRING, place);
    } else {
        return false;
    }
    return true;
}

static bool shape_view(struct sketch *sketch, const struct type *type, struct place place)
{
    struct member start, length;
    if (!type_find_field(type, " _M_str _M_ptr _M_array __data __data_ __begin_ ", TYPE_POINTER,
                         &start) ||
        !type_find_field(type, " _M_len _M_extent_value __size __size_ ", TYPE_INTEGER, &length))
        return false;
    const struct type *element = type_complete(type_target(start.type));
    bool is_text = starts_with(type->name, "basic_string_view<") &&
                   (element->size == 1 || element->size == 2 || element->size == 4);
    if (!shape_push_pair(sketch, place, &start, &length))
        return true;
    if (is_text)
        sketch_counted(sketch, element->size);
    else
        shape_sequence(sketch, element, "{}");
    return true;
}

static bool shape_vector(struct sketch *sketch, const struct type *type, struct place place)
{
    struct member start, end;
    if (starts_with(type->name, "vector<bool,") ||
        !type_find_field(type, " _M_start __begin_ ", TYPE_POINTER, &start) ||
        !type_find_field(type, " _M_finish __end_ ", TYPE_POINTER, &end))
        return false;
    struct type element = *type_complete(type_target(start.type));
    if (element.size == 0)
        return false;
    if (!shape_push_pair(sketch, place, &start, &end))
        return true;
    steps_add(&sketch->steps, STEP_PICK, 1);
    steps_add(&sketch->steps, STEP_SUBTRACT, NUMBER_UNSIGNED);
    if (element.size & (element.size - 1)) {
        /* The division is exact, so a product does it: quicker, and it cannot fail. */
        uint64_t odd = element.size >> __builtin_ctzl(element.size), inverse = odd;
        while (odd * inverse != 1)
            inverse *= 2 - odd * inverse;
        steps_apply(&sketch->steps, STEP_MULTIPLY, inverse);
    }
    steps_apply(&sketch->steps, STEP_SHIFT_RIGHT, __builtin_ctzl(element.size));
    if (element.kind == TYPE_CHARACTER && element.size == 1 && !element.is_signed)
        element.kind = TYPE_INTEGER;
    shape_sequence(sketch, &element, "{}");
    return true;
}

static bool shape_optional(struct sketch *sketch, const struct type *type, struct place place)
{
    struct member is_engaged, value;
    if (!type_find_field(type, " _M_engaged __engaged_ ", TYPE_BOOL, &is_engaged) ||
        !type_find_field(type, " _M_value __val_ ", TYPE_UNKNOWN, &value) ||
        !place_has(place_at(place, is_engaged.offset), 1))
        return false;
    sketch_push(sketch, place_at(place, is_engaged.offset), 1);
    struct section section = sketch_open_either(sketch);
    shape_value(sketch, value.type, place_at(place, value.offset));
    sketch_or(sketch, &section);
    sketch_text(sketch, "nullopt");
    sketch_close_either(sketch, section);
    return true;
}

/* An owner's object is alive, so it is shown; that of a weak pointer may be gone. */
static bool shape_smart_pointer(struct sketch *sketch, const struct type *type, struct place place)
{
    const struct type *argument = type_template_argument(type, 0);
    struct member pointer;
    if (!type_find_owned_pointer(type, &pointer))
        return false;
    const struct type *target = type_complete(type_target(pointer.type));
    place = place_at(place, pointer.offset);
    if (starts_with(type->name, "weak_ptr<") || target->size == 0 || sketch->references > 1 ||
        (argument && argument->kind == TYPE_ARRAY)) {
        sketch_number(sketch, MARK_POINTER, place, 8);
    } else {
        sketch->references++;
        shape_followed(sketch, target, place);
        sketch->references--;
    }
    return true;
}

/* Their nodes lie all over the heap, and a probe walks no tree. */
static bool shape_counted(struct sketch *sketch, const struct type *type, struct place place)
{
    struct member size;
    /* libc++ keeps the size in a pair, with an allocator or a comparison that takes no room. */
    if (!type_find_field(type, " _M_node_count _M_element_count _M_size ", TYPE_INTEGER, &size) &&
        !type_find_field(type, " __pair3_ __p2_ __size_alloc_ ", TYPE_STRUCT, &size))
        return false;
    sketch_text(sketch, "{size = ");
    shape_value(sketch, &C_UNSIGNED_LONG, place_at(place, size.offset));
    sketch_text(sketch, "}");
    return true;
}

static bool shape_wrapper(struct sketch *sketch, const struct type *type, struct place place)
{
    struct member inner;
    if (!type_find_field(type, " _M_elems _M_i _M_p _M_current __r __elems_ __a_value __rep_ ",
                         TYPE_UNKNOWN, &inner) ||
        inner.type->size != type->size)
        return false;
    /* An iterator may be past the end, and its characters need no NUL. */
    if (inner.type->kind == TYPE_POINTER)
        sketch_number(sketch, MARK_POINTER, place, 8);
    else
        shape_value(sketch, inner.type, place);
    return true;
}

static const struct {
    const char *start;
    bool (*shape)(struct sketch *sketch, const struct type *type, struct place place);
} known_types[] = {
    {"basic_string<", shape_string},
    {"basic_string_view<", shape_view},
    {"span<", shape_view},
    {"initializer_list<", shape_view},
    {"vector<", shape_vector},
    {"optional<", shape_optional},
    {"unique_ptr<", shape_smart_pointer},
    {"shared_ptr<", shape_smart_pointer},
    {"weak_ptr<", shape_smart_pointer},
    {"map<", shape_counted},
    {"set<", shape_counted},
    {"multimap<", shape_counted},
    {"multiset<", shape_counted},
    {"unordered_", shape_counted},
    {"list<", shape_counted},
    {"array<", shape_wrapper},
    {"atomic<", shape_wrapper},
    {"duration<", shape_wrapper},
    {"__normal_iterator<", shape_wrapper},
};

bool shape_cpp(struct sketch *sketch, const struct type *type, struct place place)
{
    for (size_t i = 0; i < COUNT_OF(known_types); i++) {
        if (!starts_with(type->name, known_types[i].start))
            continue;
        const char *name = type_qualified_name(type);
        return (starts_with(name, "std::") || starts_with(name, "__gnu_cxx::")) &&
               known_types[i].shape(sketch, type, place);
    }
    return false;
}
