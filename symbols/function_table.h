/* The table behind `functions.h`: each function, and what only `symbols/` needs to know of it. */
#pragma once

#include "symbols/dwarf/units.h"

struct function_details {
    /* Both are set if the function `has_dwarf`. */
    Dwarf_Die die;
    struct unit *unit;
    /* Another module or unit can call it, so the compiler kept to the convention. */
    bool is_global;
    bool has_symbol;

    /* Worked out on first use. */
    const char *name;
    bool has_prototype;
    const struct prototype *prototype;
};

struct owned_span {
    struct span span;
    const struct function *function;
};

struct function_table {
    ARRAY(struct function) functions;
    ARRAY(struct function_details) details; /* in step with `functions` */
    ARRAY(struct owned_span) spans;         /* by address */
};

struct function_table *module_function_table(struct module *module, enum function_source source);
void function_tables_destroy(struct module *module);

/* `function` is from either table. */
struct function_details *function_details(struct module *module, const struct function *function);

/* The same function in the table that has DWARF, or NULL if it has none. */
const struct function *function_with_dwarf(struct module *module, const struct function *function);
