/* Where the convention of a function's language would put its parameters and its result. */
#pragma once

#include "symbols/dwarf/variables.h"
#include "symbols/prototype.h"

/* One parameter, and the two accounts of where it is at the entry. */
struct parameter {
    Dwarf_Die die;
    struct variable variable;
    struct located by_dwarf;
    struct location by_convention; /* empty where that cannot tell */
};

struct parameter_list ARRAY_OF(struct parameter);

/*
 * Fills each `by_convention`, and the prototype's result and cursor. Go lists its results among the
 * parameters; they are taken out.
 */
void place_by_convention(struct module *module, const struct function *function,
                         struct parameter_list *parameters, struct prototype *prototype);
