/*
 * The types, enumerators and variables that are defined outside functions, by name.
 *
 * The first look-up walks every unit. .debug_names would spare that, but few files have it.
 */
#pragma once

#include "symbols/dwarf/units.h"

enum named_kind {
    NAMED_PLAIN_TYPE, /* a typedef or a base type */
    NAMED_STRUCT,
    NAMED_UNION,
    NAMED_ENUM,
    NAMED_ENUMERATOR, /* finds the enum's entry */
    NAMED_VARIABLE,
};

/*
 * Returns an entry whose `addr` is NULL if there is none. What the unit at `near` defines wins,
 * and the namespaces and classes around the function there need not be written.
 */
Dwarf_Die name_index_find(struct module *module, enum named_kind kind, const char *name,
                          uint64_t near);
