/* What a debug session does with a compiled value: reads it, keeps it, and assigns to it. */
#include "tracer/expressions/operand.h"

/* As gdb's max-value-size. A larger value is kept by its address. */
enum {
    LARGEST_FROZEN = 1 << 16
};

/* A machine that passes everything on, and notes why a recipe failed. */
struct witness {
    struct machine machine;
    const struct machine *real;
    bool lacks_state, has_fault;
    uint64_t fault;
};

static bool witness_register(const struct machine *machine, unsigned number, void *out, size_t size)
{
    struct witness *witness = (struct witness *)machine;
    witness->lacks_state = !witness->real->read_register(witness->real, number, out, size);
    return !witness->lacks_state;
}

static size_t witness_memory(const struct machine *machine, uint64_t address, void *out,
                             size_t size)
{
    struct witness *witness = (struct witness *)machine;
    size_t done = witness->real->read_memory(witness->real, address, out, size);
    witness->has_fault = done < size;
    witness->fault = address + done;
    return done;
}

static bool witness_context(const struct machine *machine, int64_t which, uint64_t *word)
{
    struct witness *witness = (struct witness *)machine;
    const struct machine *real = witness->real;
    witness->lacks_state = !real->context || !real->context(real, which, word);
    return !witness->lacks_state;
}

static struct witness witness_of(const struct machine *real)
{
    struct witness witness = {.machine = *real, .real = real};
    witness.machine.read_register = witness_register;
    witness.machine.read_memory = witness_memory;
    witness.machine.context = witness_context;
    return witness;
}

static bool fail_at_address(uint64_t address, struct error *error)
{
    return error_set(error, "cannot access memory at address 0x%lx", address);
}

/* A load from the lowest addresses fails without a read, so it is found by running up to each. */
static bool explain(const struct witness *witness, struct recipe recipe, struct error *error)
{
    if (witness->lacks_state)
        return error_set(error, "the value is optimized out");
    if (witness->has_fault)
        return fail_at_address(witness->fault, error);
    for (size_t at = 1; at < recipe.count; at++) {
        enum step_kind kind = recipe.items[at].kind;
        uint64_t top;
        if ((kind == STEP_LOAD || kind == STEP_STRINGS_EQUAL) &&
            recipe_run((struct recipe){recipe.items, at}, witness->real, NULL, &top) &&
            top < RECIPE_LOWEST_ADDRESS)
            return fail_at_address(top, error);
    }
    ARRAY_EACH(step, &recipe)
        if (step->kind == STEP_DIVIDE || step->kind == STEP_REMAINDER)
            return error_set(error, "division by zero");
    return error_set(error, "the value cannot be read");
}

static bool run(struct recipe recipe, const struct machine *machine, uint64_t *word,
                struct error *error)
{
    struct witness witness = witness_of(machine);
    return recipe_run(recipe, &witness.machine, NULL, word) || explain(&witness, recipe, error);
}

bool variable_address(const struct variable *variable, const struct machine *machine,
                      uint64_t *address, struct error *error)
{
    const struct piece *piece = location_in_memory(variable->location);
    if (piece)
        return run(piece->recipe, machine, address, error);
    if (!location_has(variable->location, 0, 1))
        return error_set(error, "the value is optimized out");
    return error_set(error, "the value has no address: it is %s",
                     variable->location.items->kind == PIECE_REGISTER ? "in a register"
                                                                      : "not in memory");
}

bool variable_to_word(const struct variable *variable, const struct machine *machine,
                      uint64_t *word, struct error *error)
{
    const struct type *type = variable->type;
    if (!type_is_integer(type) && type->kind != TYPE_POINTER)
        return type->kind == TYPE_FLOAT ? error_set(error, "expected an integer or an address")
                                        : variable_address(variable, machine, word, error);
    if (type->size > 8 || !location_has(variable->location, 0, GREATER(type->size, 1)))
        return error_set(error, "the value is optimized out");
    SCOPED_ARRAY struct steps steps = {0};
    steps_push_bytes(&steps, variable->location, 0, GREATER(type->size, 1));
    if (type_is_integer(type) && type->is_signed && type->size < 8)
        steps_add_sized(&steps, STEP_SIGN_EXTEND, type->size);
    return run(steps_since(&steps, 0), machine, word, error);
}

static bool piece_freeze(struct piece *piece, const struct machine *machine, struct pool *pool,
                         struct error *error)
{
    if (piece->kind == PIECE_MISSING)
        return true;
    struct witness witness = witness_of(machine);
    uint64_t word = 0;
    if (piece->recipe.count && !recipe_run(piece->recipe, &witness.machine, NULL, &word) &&
        !witness.lacks_state)
        return explain(&witness, piece->recipe, error);

    bool is_memory = piece->kind == PIECE_MEMORY || piece->kind == PIECE_STACK;
    if (!witness.lacks_state && is_memory && (piece->size == 0 || piece->size > LARGEST_FROZEN)) {
        struct step address = {.kind = STEP_CONSTANT, .operand = (int64_t)word};
        *piece = (struct piece){PIECE_MEMORY, piece->size,
                                .recipe = recipe_copy((struct recipe){&address, 1}, pool)};
        return true;
    }
    size_t size = LESSER(piece->size, LARGEST_FROZEN);
    uint8_t *bytes = pool_allocate(pool, size + 1);
    bool is_known = !witness.lacks_state && size == piece->size &&
                    location_read((struct location){piece, 1}, machine, 0, bytes, size);
    if (!is_known && is_memory && !witness.lacks_state)
        return fail_at_address(word < RECIPE_LOWEST_ADDRESS
                                   ? word
                                   : word + machine->read_memory(machine, word, bytes, size),
                               error);
    *piece = (struct piece){is_known ? PIECE_CONSTANT : PIECE_MISSING, piece->size, .bytes = bytes};
    return true;
}

static struct piece *pieces_copy(struct variable *variable, struct pool *pool)
{
    struct location *location = &variable->location;
    struct piece *pieces = pool_allocate(pool, (location->count + 1) * sizeof *pieces);
    for (size_t i = 0; i < location->count; i++)
        pieces[i] = location->items[i];
    location->items = pieces;
    return pieces;
}

bool variable_freeze(const struct variable *variable, const struct machine *machine,
                     struct pool *pool, struct variable *frozen, struct error *error)
{
    *frozen = *variable;
    struct piece *pieces = pieces_copy(frozen, pool);
    for (size_t i = 0; i < frozen->location.count; i++)
        if (!piece_freeze(&pieces[i], machine, pool, error))
            return false;
    return true;
}

struct variable variable_rebase(const struct variable *variable, uint64_t bias, struct pool *pool)
{
    struct variable rebased = *variable;
    struct piece *pieces = pieces_copy(&rebased, pool);
    for (struct piece *piece = pieces; piece < pieces + rebased.location.count; piece++) {
        SCOPED_ARRAY struct steps steps = {0};
        steps_add_recipe(&steps, piece->recipe);
        ARRAY_EACH(step, &steps)
            if (step->kind == STEP_FILE_ADDRESS)
                *step = (struct step){.kind = STEP_CONSTANT,
                                      .operand = (int64_t)(step->operand + bias)};
        piece->recipe = recipe_copy(steps_since(&steps, 0), pool);
    }
    return rebased;
}

struct change {
    const struct machine *machine;
    const struct machine_writer *writer;
    struct error *error;
};

static bool piece_write(const struct change *change, const struct piece *piece, uint64_t start,
                        struct bytes bytes)
{
    const struct machine_writer *writer = change->writer;
    uint64_t address;
    uint8_t whole[64];
    if (piece->kind == PIECE_MEMORY || piece->kind == PIECE_STACK)
        return run(piece->recipe, change->machine, &address, change->error) &&
               (writer->write_memory(writer->context, address + start, bytes.data, bytes.size) ||
                fail_at_address(address + start, change->error));
    if (piece->kind != PIECE_REGISTER || start + bytes.size > sizeof whole)
        return error_set(change->error, "part of the value is in neither memory nor a register");

    size_t size = start + bytes.size;
    bool is_known =
        change->machine->read_register(change->machine, piece->register_number, whole, size);
    memcpy(whole + start, bytes.data, bytes.size);
    return (is_known &&
            writer->write_register(writer->context, piece->register_number, whole, size)) ||
           error_set(change->error, "that register cannot be changed in this frame");
}

static bool operand_write(const struct change *change, const struct operand *target,
                          struct bytes bytes)
{
    for (size_t done = 0, size; done < bytes.size; done += size) {
        uint64_t start = target->offset + done;
        const struct piece *piece = location_piece_at(target->location, &start);
        if (!piece)
            return error_set(change->error, "the value is optimized out");
        size = bytes.size - done;
        if (!location_in_memory(target->location))
            size = LESSER(size, piece->size - start);
        if (piece->kind != PIECE_MISSING &&
            !piece_write(change, piece, start, (struct bytes){bytes.data + done, size}))
            return false;
    }
    return true;
}

static bool bit_field_write(const struct change *change, const struct operand *target,
                            uint64_t value)
{
    uint64_t word = 0;
    size_t size = bit_field_bytes(
        &(struct member){.bit_offset = target->bit_offset, .bit_size = target->bit_size});
    if (size > sizeof word ||
        !location_read(target->location, change->machine, target->offset, &word, size))
        return error_set(change->error, "the bit-field cannot be read");
    uint64_t mask = UINT64_MAX >> (64 - target->bit_size) << target->bit_offset;
    word = (word & ~mask) | (value << target->bit_offset & mask);
    return operand_write(change, target, (struct bytes){(const uint8_t *)&word, size});
}

bool expression_assign(const struct assignment *assignment, const struct machine *machine,
                       const struct machine_writer *writer, struct error *error)
{
    SCOPED(pool_deinit) struct pool pool = {0};
    struct variable source;
    size_t size = assignment->source.type->size;
    if (size > LARGEST_FROZEN)
        return error_set(error, "at most %d bytes can be assigned at once", LARGEST_FROZEN);
    if (!variable_freeze(&assignment->source, machine, &pool, &source, error))
        return false;
    uint8_t *bytes = pool_allocate(&pool, size + sizeof(long double));
    if (!location_read(source.location, machine, 0, bytes, size))
        return error_set(error, "the value is optimized out");

    const struct operand *target = &assignment->target;
    struct change change = {machine, writer, error};
    union {
        uint64_t word;
        double real;
        long double x87;
    } as;
    memcpy(&as, bytes, sizeof as);
    if (target->bit_size)
        return bit_field_write(&change, target, as.word);
    if (target->type->kind != TYPE_X87 || source.type->kind == TYPE_X87)
        return operand_write(&change, target, (struct bytes){bytes, size});
    long double widened = as.real;
    return operand_write(&change, target, (struct bytes){(const uint8_t *)&widened, 10});
}
