/* Types from their entries, for the rest of `symbols/`. */
#pragma once

#include "symbols/dwarf/entries.h"
#include "symbols/types.h"

struct type_origin {
    struct module *module;
    /* Past any typedefs and qualifiers. */
    Dwarf_Die die;

    /* Read on first use. */
    const struct type *target, *definition;
    struct members members;
    struct enumerators enumerators;
    struct variants variants;
    const char *qualified_name;
    uint64_t alignment;
    int passing; /* an `enum type_passing`, or 0 */
};

/* `void` for an entry that is not there. dwz's units name no language, so the user's is passed. */
const struct type *type_from_die(struct module *module, Dwarf_Die die, enum language language);

/* The type of a variable, a member or a function's result. */
const struct type *type_of_die(struct module *module, Dwarf_Die *die, enum language language);
