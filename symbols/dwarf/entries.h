/*
 * Reading debugging information entries (DIEs) without tripping over libdw.
 *
 * Names and types are sought through DW_AT_abstract_origin and DW_AT_specification; flags, numbers
 * and addresses are the entry's own.
 */
#pragma once

#include "base/text.h"
#include "symbols/state.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* How deeply entries may nest before the rest is ignored. */
enum {
    DIE_MAX_DEPTH = 200
};

struct dies ARRAY_OF(Dwarf_Die);

/* Each of these returns an entry whose `addr` is NULL if there is none. */
Dwarf_Die die_first_child(Dwarf_Die *parent);
Dwarf_Die die_next_sibling(Dwarf_Die *die);
Dwarf_Die die_reference(Dwarf_Die *die, unsigned attribute);
Dwarf_Die die_type(Dwarf_Die *die);

#define DIE_EACH_CHILD(child, parent)                                                              \
    for (Dwarf_Die(child) = die_first_child(parent); (child).addr;                                 \
         (child) = die_next_sibling(&(child)))

enum walk_choice {
    WALK_PAST,
    WALK_INTO,
    WALK_STOP,
};

/* `depth` is 1 for a child of the entry that is walked. */
typedef enum walk_choice die_visitor(Dwarf_Die *die, size_t depth, void *context);

/*
 * Visits the entries below `parent`. It only moves forward, so use it rather than recursion: a
 * damaged DW_AT_sibling can lead into an entry's own children, doubling the work at each level.
 */
void die_walk(Dwarf_Die *parent, die_visitor *visit, void *context);

/* The end of the chain of abstract origins, which may be the entry itself. */
Dwarf_Die die_origin(Dwarf_Die *die);

/* These return NULL if there is none. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
const char *die_name(Dwarf_Die *die);
const char *die_linkage_name(Dwarf_Die *die);

bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_inherited_flag(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
uint64_t die_inherited_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
/* A constant, which only the signed forms extend: gcc and clang write no other negative ones. */
bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *number);

/* Appends the entry's ranges in the order listed, less empty ones and discarded code. */
void die_add_spans(const struct module *module, Dwarf_Die *die, struct span_list *spans);
bool die_has_addresses(Dwarf_Die *die);
bool die_holds(Dwarf_Die *die, uint64_t file_address);

/* Appends `ns::Type::name`. */
void die_add_qualified_name(struct module *module, Dwarf_Die *die, struct text *text);
