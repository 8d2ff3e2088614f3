/* The code of one step of a recipe, for the steps that run straight on. */
#pragma once

#include "disasm/stubs/word_stack.h"

/*
 * The stack has the step's operands and room for its results. If the step fails without a fault,
 * the code goes to `failed`. False, with the stack in any state, if only the tracer can run it.
 */
bool step_assemble(struct word_stack *stack, const struct step *step, struct label failed);

/* The same for the steps that `step_compute` runs. */
bool arithmetic_assemble(struct word_stack *stack, const struct step *step, struct label failed);

/* How far past the payload's end the step's code may write. */
uint32_t step_working_room(const struct step *step);
