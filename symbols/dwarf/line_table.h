/*
 * A unit's line table: its files, and its rows.
 *
 * This is not left to libdw, which decodes and sorts a whole table to name one file, aborts on
 * split DWARF before 0.191, and mixes the rows of discarded functions in with live ones.
 */
#pragma once

#include "symbols/dwarf/units.h"
#include "symbols/lines.h"

struct line_row {
    uint64_t file_address;
    uint32_t file, line;
    bool is_statement, is_prologue_end, has_discriminator;
    bool is_end; /* of a sequence: it only marks where the row before it stops */
};

struct line_rows {
    const struct line_row *items;
    size_t count;
};

size_t unit_file_count(struct module *module, struct unit *unit);
/* NULL for an index that the table does not have. */
const char *unit_file(struct module *module, struct unit *unit, uint64_t index);
/* The file's last part, which costs nothing to ask for. */
const char *unit_file_name(struct module *module, struct unit *unit, uint64_t index);

/* By address; rows at one address keep their order. The last is always an end. */
struct line_rows unit_rows(struct module *module, struct unit *unit);

/* The place that two attributes of an entry name, such as DW_AT_decl_file and DW_AT_decl_line. */
struct source_place die_place(struct module *module, Dwarf_Die *die, unsigned file_attribute,
                              unsigned line_attribute);
