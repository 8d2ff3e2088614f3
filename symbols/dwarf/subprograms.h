/* The entries that describe code: one for each out-of-line copy of a function. */
#pragma once

#include "symbols/dwarf/units.h"

struct subprogram {
    /*
     * In the order listed. gcc lists the one with the entry first, wherever the cold one lies.
     * Empty for a definition that gcc found equal to another: it has code, but no address.
     */
    struct spans spans;
    Dwarf_Die die;
    struct unit *unit;
};

struct subprograms ARRAY_OF(struct subprogram);

/* In the order of their units. The bodies of C functions are skipped unless `has_nested`. */
void module_add_subprograms(struct module *module, bool has_nested, struct subprograms *found);
