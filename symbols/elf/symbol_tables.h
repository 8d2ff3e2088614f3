/* The symbol tables of a module and of its debug files, and their entries as plain symbols. */
#pragma once

#include "symbols/elf/dynamic.h"
#include "symbols/functions.h"
#include "symbols/symbols.h"

struct symbol_tables {
    struct symbol_table items[2];
    size_t count;
};

/* The fullest table there is, and then the dynamic one if that adds to it. */
struct symbol_tables module_symbol_tables(struct module *module, enum function_source source);

/* False for an entry that defines nothing. */
bool symbol_read(struct module *module, const struct symbol_table *table, const Elf64_Sym *entry,
                 struct symbol *symbol);

/* Of two names for one address, whether people would sooner use the first. */
bool symbol_is_preferred(const struct symbol *symbol, const struct symbol *other);
