#include "symbols/location.h"

#include "symbols/pieces.h"
#include "symbols/state.h"

enum {
    WIDEST_REGISTER = 64
};

static void fill_to(struct pieces *pieces, uint64_t offset)
{
    if (offset > pieces->size)
        ARRAY_PUSH(&pieces->row, (struct piece){PIECE_MISSING, .size = offset - pieces->size});
    pieces->size = GREATER(pieces->size, offset);
}

void pieces_put(struct pieces *pieces, uint64_t offset, struct piece piece)
{
    if (piece.kind == PIECE_MISSING || offset < pieces->size)
        return;
    fill_to(pieces, offset);
    ARRAY_PUSH(&pieces->row, piece);
    pieces->size += piece.size;
    pieces->has_any = true;
}

void pieces_put_register(struct pieces *pieces, uint64_t offset, uint64_t size, unsigned number)
{
    pieces_put(pieces, offset, (struct piece){PIECE_REGISTER, size, .register_number = number});
}

void pieces_put_stack(struct pieces *pieces, uint64_t offset, uint64_t size, uint64_t distance,
                      struct pool *pool)
{
    const struct step steps[] = {
        {STEP_REGISTER, .operand = REGISTER_RSP},
        {STEP_CONSTANT, .operand = (int64_t)(distance + 8)},
        {.kind = STEP_ADD},
    };
    struct recipe recipe = {pool_copy(pool, steps, sizeof steps), COUNT_OF(steps)};
    pieces_put(pieces, offset, (struct piece){PIECE_STACK, size, .recipe = recipe});
}

struct location pieces_finish(struct pieces *pieces, uint64_t size, struct pool *pool)
{
    struct location location = {0};
    if (pieces->has_any) {
        fill_to(pieces, size);
        location = KEEP_ARRAY(struct location, pool, &pieces->row);
    }
    ARRAY_FREE(&pieces->row);
    return location;
}

bool location_is_only(struct location location, enum piece_kind kind)
{
    ARRAY_EACH(piece, &location)
        if (piece->kind != kind && piece->kind != PIECE_MISSING)
            return false;
    return location.count;
}

struct location location_of_nothing(uint64_t size, struct pool *pool)
{
    struct piece piece = {PIECE_MISSING, .size = size};
    return (struct location){pool_copy(pool, &piece, sizeof piece), 1};
}

struct location location_through(struct location pointer, uint64_t size, struct pool *pool)
{
    if (!pointer.count)
        return pointer;
    SCOPED_ARRAY struct steps steps = {0};
    if (pointer.items->kind == PIECE_REGISTER) {
        ARRAY_PUSH(&steps, (struct step){STEP_REGISTER, .operand = pointer.items->register_number});
    } else {
        ARRAY_APPEND(&steps, pointer.items->recipe.items, pointer.items->recipe.count);
        ARRAY_PUSH(&steps, (struct step){STEP_LOAD_STACK, .size = 8});
    }
    struct piece piece = {PIECE_MEMORY, size, .recipe = KEEP_ARRAY(struct recipe, pool, &steps)};
    return (struct location){pool_copy(pool, &piece, sizeof piece), 1};
}

static bool piece_read(const struct piece *piece, const struct machine *machine, uint64_t offset,
                       uint8_t *out, size_t size)
{
    uint8_t held[WIDEST_REGISTER];
    uint64_t word;
    switch (piece->kind) {
    case PIECE_MISSING:
        return false;
    case PIECE_REGISTER:
        if (!machine->read_register(machine, piece->register_number, held, offset + size))
            return false;
        memcpy(out, held + offset, size);
        return true;
    case PIECE_STACK:
    case PIECE_MEMORY:
        return recipe_run(piece->recipe, machine, NULL, &word) &&
               machine->read_memory(machine, word + offset, out, size) == size;
    case PIECE_VALUE:
        if (!recipe_run(piece->recipe, machine, NULL, &word))
            return false;
        memcpy(out, (const uint8_t *)&word + offset, size);
        return true;
    case PIECE_CONSTANT:
        memcpy(out, piece->bytes + offset, size);
        return true;
    }
    return false;
}

bool location_read(struct location location, const struct machine *machine, uint64_t offset,
                   void *out, size_t size)
{
    memset(out, 0, size);
    size_t known = 0;
    uint64_t start = 0;
    ARRAY_EACH(piece, &location) {
        uint64_t from = GREATER(start, offset), to = LESSER(start + piece->size, offset + size);
        if (from < to &&
            piece_read(piece, machine, from - start, (uint8_t *)out + (from - offset), to - from))
            known += to - from;
        start += piece->size;
    }
    return location.count && known == size;
}
