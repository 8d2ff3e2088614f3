/* The entries of parameters and variables: which ones a function has, and where each one is. */
#pragma once

#include "symbols/dwarf/expression.h"

struct located {
    struct location location;
    bool is_list;
    bool needs_prologue; /* as in `struct compiled` */
};

/* Its name and type, and where its DW_AT_location or DW_AT_const_value puts it. */
struct variable die_variable(const struct site *site, Dwarf_Die *die, enum language language,
                             struct located *located);

struct parameter_entries {
    struct dies dies;
    bool is_variadic;
};

/*
 * In source order, which a clone's own entries are not in. For a parameter that the instance leaves
 * out, the abstract entry stands in. The caller frees `dies`.
 */
struct parameter_entries die_parameters(Dwarf_Die *instance);
/* Only those that the entry itself lists. */
struct parameter_entries die_own_parameters(Dwarf_Die *function);
