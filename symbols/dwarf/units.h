/*
 * A module's DWARF, and its units.
 *
 * Everywhere in `dwarf/`, an entry is known by its `addr`: offsets repeat between the main file,
 * dwz's shared file and each .dwo file.
 */
#pragma once

#include "base/map.h"
#include "symbols/dwarf/sections.h"
#include "symbols/functions.h"

enum compiler {
    COMPILER_OTHER,
    COMPILER_GCC,
    COMPILER_LLVM,
    COMPILER_GO,
};

struct unit {
    Dwarf_Die root;
    /* What has the unit's addresses and line table: `root`, unless the DWARF is split. */
    Dwarf_Die skeleton;
    enum language language;
    enum compiler compiler;
    const char *producer; /* never NULL */
    struct line_table *lines;
    struct unit_habits *habits;
};

struct unit_span {
    struct span span;
    struct unit *unit;
};

struct debug_info {
    /* `main.dwarf` is NULL where there is no DWARF that can be read. */
    struct dwarf_file main, shared;
    struct elf_file shared_file;
    ARRAY(struct unit *) units; /* the compilation units */
    struct map units_by_handle;
    bool has_unit_spans;
    ARRAY(struct unit_span) unit_spans;

    /* What was made from an entry, by the entry. The values are in the module's pool. */
    struct map types, children, scopes;
    struct map names; /* dwarf/name_index.c */
    bool has_names;
    struct map declarations; /* declarations.c */
};

/* Never NULL. The first call finds and inflates the DWARF. */
struct debug_info *module_debug_info(struct module *module);
void debug_info_destroy(struct debug_info *info);

/* The unit that an entry is in, which may be a partial unit or a type unit. */
struct unit *unit_of(struct module *module, Dwarf_Die *die);
/* The compilation unit that has code at an address, or NULL. */
struct unit *unit_at(struct module *module, uint64_t file_address);
