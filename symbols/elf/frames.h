/* The FDEs of .eh_frame, which is loaded with the code and so survives stripping. */
#pragma once

#include "symbols/module.h"

struct frame_entry {
    struct span span;
    uint64_t exception_table; /* its LSDA, or 0 */
    /* It states rules before its first instruction, as code that is entered by a jump must. */
    bool begins_with_rules;
};

struct frame_entries {
    const struct frame_entry *items;
    size_t count;
};

struct frame_table;

/* By address. Each lies within one executable section. */
struct frame_entries module_frame_entries(struct module *module);

/* Whether the CFI says that a return address is on top of the stack here, or says nothing. */
bool module_frame_is_bare(struct module *module, uint64_t file_address);

void frame_table_destroy(struct frame_table *table);
