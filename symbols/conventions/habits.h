/* How a unit was compiled, as far as its DWARF shows. Flags are seldom recorded, so it is read. */
#pragma once

#include "symbols/dwarf/units.h"

struct unit_habits {
    /* It describes parameters at all: `-g1` and `-gline-tables-only` do not. */
    bool has_types;
    /* It follows variables into registers, as only optimized code does. */
    bool tracks_variables;
};

const struct unit_habits *unit_habits(struct module *module, struct unit *unit);
