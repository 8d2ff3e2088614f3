/* DWARF expressions, compiled into recipes that hold at one instruction. */
#pragma once

#include "symbols/dwarf/entries.h"
#include "symbols/location.h"

/* Where an expression is to be evaluated. */
struct site {
    struct module *module;
    /* The out-of-line function whose frame it is; its `addr` is NULL for a global. */
    Dwarf_Die function;
    uint64_t file_address;
    /* At the function's first instruction, where entry values are still in their registers. */
    bool is_entry;
    /* At the start of a function or an inlined instance, where an empty range counts. */
    bool is_start;
    /* At a call, but run just after it: a return address is pushed, and no context is at hand. */
    bool is_seen_from_callee;
};

struct compiled {
    struct recipe recipe;
    /* It gives an address in the live stack. */
    bool is_in_stack;
    /* It reads the function's own frame or a callee-saved register, which a prologue fills. */
    bool needs_prologue;
};

/* False for what no recipe can express. The operations leave one word, and name no register. */
bool expression_compile(const struct site *site, Dwarf_Attribute *attribute,
                        const Dwarf_Op *operations, size_t count, struct compiled *compiled);

/* Whether the operation is DW_OP_regN or DW_OP_regx, and which register it names. */
bool operation_names_register(const Dwarf_Op *operation, unsigned *number);

bool register_is_callee_saved(unsigned number);

/* The expression of a location attribute that holds at the site. `count` is 0 if none does. */
size_t expression_at(const struct site *site, Dwarf_Attribute *attribute, Dwarf_Op **operations);
bool attribute_is_list(Dwarf_Attribute *attribute);
