/* What the shapes of C++, Rust and Go share: finding the fields that a library type keeps. */
#include "tracer/values/shapes.h"

static bool is_among(const char *name, const char *names)
{
    size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Shallow members win, so that a container's own length comes before its elements'. */
static bool find_field(const struct type *type, const char *names, enum type_kind kind,
                       struct member *found, unsigned *budget)
{
    struct members members = type_members(type);
    ARRAY_EACH(member, &members) {
        if (member->name && !member->bit_size && is_among(member->name, names) &&
            (kind == TYPE_UNKNOWN || member->type->kind == kind)) {
            *found = *member;
            return true;
        }
    }
    ARRAY_EACH(member, &members) {
        if ((member->type->kind != TYPE_STRUCT && member->type->kind != TYPE_UNION) || *budget == 0)
            continue;
        --*budget;
        if (find_field(member->type, names, kind, found, budget)) {
            found->offset += member->offset;
            return true;
        }
    }
    return false;
}

bool type_find_field(const struct type *type, const char *names, enum type_kind kind,
                     struct member *found)
{
    /* Bounds the search of a damaged type that contains itself. */
    unsigned budget = 64;
    return find_field(type, names, kind, found, &budget);
}

bool shape_push_pair(struct sketch *sketch, struct place place, const struct member *first,
                     const struct member *second)
{
    const struct member *both[] = {first, second};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        uint64_t size = both[i]->type->size;
        if (size == 0 || size > 8 || !place_has(place_at(place, both[i]->offset), size)) {
            sketch_text(sketch, "<optimized out>");
            return false;
        }
    }
    for (size_t i = 0; i < COUNT_OF(both); i++)
        sketch_push(sketch, place_at(place, both[i]->offset), both[i]->type->size);
    return true;
}
