#include "tracer/values/notes.h"

#include "tracer/values/shapes.h"

enum {
    REMEMBERED_NOTE,
    REMEMBERED_FRAME,
    LARGEST_IN_REGISTERS = 16,
};

void note_keep(struct steps *steps)
{
    steps_add(steps, STEP_REMEMBER, REMEMBERED_NOTE);
    steps_add(steps, STEP_REGISTER, REGISTER_RSP);
    steps_add(steps, STEP_REMEMBER, REMEMBERED_FRAME);
}

void note_recall(struct sketch *sketch)
{
    struct steps *steps = &sketch->steps;
    steps_add(steps, STEP_REGISTER, REGISTER_RSP);
    steps_add(steps, STEP_RECALL, REMEMBERED_FRAME);
    steps_add(steps, STEP_EQUAL, NUMBER_UNSIGNED);
    steps_add(steps, STEP_RECALL, REMEMBERED_NOTE);
    steps_add(steps, STEP_MULTIPLY, NUMBER_UNSIGNED);
    sketch->depth++;
}

static bool uses_rdi(struct location location)
{
    ARRAY_EACH(piece, &location) {
        if (piece->kind == PIECE_REGISTER && piece->register_number == REGISTER_RDI)
            return true;
        ARRAY_EACH(step, &piece->recipe)
            if (step->kind == STEP_REGISTER && step->operand == REGISTER_RDI)
                return true;
    }
    return false;
}

bool result_needs_note(const struct prototype *prototype)
{
    const struct variable *result = &prototype->result;
    if (result->location.count || result->type->language != LANGUAGE_RUST ||
        result->type->size <= LARGEST_IN_REGISTERS)
        return false;
    /* A parameter there shows that the address is not passed at all. */
    ARRAY_EACH(parameter, &prototype->parameters)
        if (uses_rdi(parameter->location))
            return false;
    return true;
}

void note_keep_result_address(struct steps *steps)
{
    steps_add(steps, STEP_REGISTER, REGISTER_RDI);
    note_keep(steps);
}

void noted_result(struct sketch *sketch, const struct prototype *prototype)
{
    note_recall(sketch);
    struct section unless_lost = sketch_open_optional(sketch);
    note_recall(sketch);
    shape_behind(sketch, prototype->result.type);
    sketch_close_optional(sketch, unless_lost);
}
