#include "symbols/conventions/rust.h"

#include "symbols/pieces.h"

enum {
    MAX_FIELDS = 4096,
    /* Earlier ones may pass an aggregate of up to 16 bytes in registers. */
    FIRST_PLAIN_RELEASE = 63,
    /* Whether an enum's cases may share a register for, say, a pointer and an integer. */
    LAST_STRICT_RELEASE = 63,
    FIRST_MIXING_RELEASE = 80,
};

struct scalar {
    uint64_t offset;
    const struct type *type;
};

/* A value as rustc's layout sees it: up to two scalars, or else an aggregate. */
struct shape {
    struct scalar scalars[2];
    size_t count, fields;
    bool is_aggregate, is_mixed, is_unknown;
};

static const struct type word_type = {.kind = TYPE_INTEGER, .size = 8};

long rust_release(const char *producer)
{
    const char *version = strstr(producer, "rustc version 1.");
    return version ? strtol(version + strlen("rustc version 1."), NULL, 10) : 0;
}

static bool is_same_scalar(const struct type *type, const struct type *other)
{
    return type->size == other->size && (type->kind == TYPE_FLOAT) == (other->kind == TYPE_FLOAT);
}

/* The cases of an enum share their scalars, and a tag may hide in one. */
static void add_scalar(struct shape *shape, const struct type *type, uint64_t offset, bool is_tag)
{
    for (size_t i = 0; i < shape->count; i++) {
        const struct scalar *known = &shape->scalars[i];
        if (known->offset != offset)
            continue;
        shape->is_aggregate |= !is_same_scalar(known->type, type);
        shape->is_mixed |=
            !is_tag && ((known->type->kind == TYPE_POINTER) != (type->kind == TYPE_POINTER) ||
                        known->type->is_signed != type->is_signed);
        return;
    }
    if (shape->count == COUNT_OF(shape->scalars))
        shape->is_aggregate = true;
    else
        shape->scalars[shape->count++] = (struct scalar){offset, type};
}

static void add_fields(struct shape *shape, const struct type *type, uint64_t offset, int depth)
{
    if (depth > TYPE_MAX_DEPTH || shape->fields++ > MAX_FIELDS || type->kind == TYPE_UNKNOWN ||
        type->is_incomplete) {
        shape->is_unknown = true;
    } else if (!type->size) {
        return;
    } else if (type->kind == TYPE_ARRAY || type->kind == TYPE_VECTOR) {
        shape->is_aggregate = true;
    } else if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION) {
        struct members members = type_members(type);
        ARRAY_EACH(member, &members)
            add_fields(shape, member->type, offset + member->offset, depth + 1);
        struct variants variants = type_variants(type);
        ARRAY_EACH(variant, &variants)
            add_fields(shape, variant->member.type, offset + variant->member.offset, depth + 1);
        if (variants.tag.type)
            add_scalar(shape, variants.tag.type, offset + variants.tag.offset, true);
    } else {
        add_scalar(shape, type, offset, false);
    }
}

static struct shape shape_of(const struct type *type, long release)
{
    struct shape shape = {0};
    add_fields(&shape, type, 0, 0);
    if (shape.count == 2 && shape.scalars[0].offset > shape.scalars[1].offset) {
        struct scalar first = shape.scalars[1];
        shape.scalars[1] = shape.scalars[0];
        shape.scalars[0] = first;
    }

    /* Padding or packing that the scalars alone would not have makes an aggregate. */
    uint64_t end = 0, alignment = 1;
    for (size_t i = 0; i < shape.count; i++) {
        uint64_t size = shape.scalars[i].type->size;
        shape.is_aggregate |= shape.scalars[i].offset != ROUND_UP(end, LESSER(size, 8));
        end = shape.scalars[i].offset + size;
        alignment = GREATER(alignment, LESSER(size, 8));
    }
    shape.is_aggregate |= ROUND_UP(end, alignment) != type->size;
    shape.is_aggregate |= shape.is_mixed && release <= LAST_STRICT_RELEASE;
    if (shape.is_aggregate)
        shape.is_unknown = type->size > 8 && type->size <= 16 && release < FIRST_PLAIN_RELEASE;
    else
        shape.is_unknown |= shape.is_mixed && release < FIRST_MIXING_RELEASE;
    if (shape.is_aggregate && type->size <= 8)
        shape = (struct shape){{{0, &word_type}}, .count = 1};
    return shape;
}

struct location rust_place_result(struct abi_cursor *cursor, const struct type *type, long release,
                                  struct pool *pool)
{
    if (type->kind == TYPE_VOID)
        return (struct location){0};
    struct shape shape = shape_of(type, release);
    struct pieces pieces = {0};
    cursor->is_lost = shape.is_unknown;
    if (shape.is_unknown)
        return (struct location){0};
    if (shape.is_aggregate) {
        cursor->integer_registers++;
        pieces_put_register(&pieces, 0, 8, REGISTER_RAX);
        return location_through(pieces_finish(&pieces, 8, pool), type->size, pool);
    }

    static const unsigned integers[] = {REGISTER_RAX, REGISTER_RDX, REGISTER_RCX};
    unsigned next_integer = 0, next_vector = REGISTER_XMM0;
    for (size_t i = 0; i < shape.count; i++) {
        const struct scalar *scalar = &shape.scalars[i];
        for (uint64_t at = 0; at < scalar->type->size; at += 8) {
            if (next_integer == COUNT_OF(integers) || (scalar->type->size > 8 && shape.count > 1)) {
                /* Where a pair with a 128-bit half goes depends on the release of LLVM. */
                cursor->is_lost = true;
                ARRAY_FREE(&pieces.row);
                return (struct location){0};
            }
            pieces_put_register(
                &pieces, scalar->offset + at, LESSER(LESSER(scalar->type->size, type->size), 8),
                scalar->type->kind == TYPE_FLOAT ? next_vector++ : integers[next_integer++]);
        }
    }
    return shape.count ? pieces_finish(&pieces, type->size, pool) : location_of_nothing(0, pool);
}

struct location rust_place_argument(struct abi_cursor *cursor, const struct type *type,
                                    long release, struct pool *pool)
{
    struct shape shape = shape_of(type, release);
    cursor->is_lost |= shape.is_unknown;
    if (!type->size && !shape.is_unknown)
        return location_of_nothing(0, pool);
    if (shape.is_aggregate)
        return location_through(abi_place_argument(cursor, &word_type, pool), type->size, pool);

    /* Each scalar goes as an argument of its own would in C. */
    struct pieces pieces = {0};
    for (size_t i = 0; i < shape.count; i++) {
        uint64_t offset = shape.scalars[i].offset;
        struct location part = abi_place_argument(cursor, shape.scalars[i].type, pool);
        ARRAY_EACH(piece, &part) {
            struct piece cut = *piece;
            cut.size = LESSER(piece->size, type->size - offset);
            pieces_put(&pieces, offset, cut);
            offset += cut.size;
        }
    }
    return pieces_finish(&pieces, type->size, pool);
}
