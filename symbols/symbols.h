/*
 * Symbols and imports: the ELF file's own tables, with no debug file and no DWARF.
 *
 * This is the cheap layer. A look-up by name uses the file's hash table or one pass over its
 * names, and builds nothing.
 */
#pragma once

#include "symbols/module.h"

enum symbol_kind {
    SYMBOL_FUNCTION,
    SYMBOL_IFUNC, /* the address is its resolver's */
    SYMBOL_OBJECT,
    SYMBOL_THREAD_LOCAL, /* the address is an offset in the module's TLS block */
    SYMBOL_LABEL,        /* of no stated type */
};

struct symbol {
    uint64_t file_address, size;
    const char *name; /* as linked, less any @VERSION */
    enum symbol_kind kind;
    bool is_local, is_weak;
    bool is_old_version; /* name@VERSION rather than name@@VERSION */
};

/* Among the symbols that other modules can bind to. The default version wins. */
bool module_find_export(struct module *module, const char *name, struct symbol *symbol);
/* Among all defined symbols, by linkage name. A global one wins. */
bool module_find_symbol(struct module *module, const char *name, struct symbol *symbol);

/* Whether a function symbol has this source name or linkage name. Demangles next to nothing. */
bool module_has_function_named(struct module *module, const char *name);

/*
 * The function or object that covers an address, or NULL. The first call sorts the table. It
 * includes a debug file's symbols once that file has been found for another reason.
 */
const struct symbol *module_symbol_at(struct module *module, uint64_t file_address);

/* A GOT slot that the loader fills with a function's address. */
struct import {
    uint64_t slot;
    /* The name that the caller used. For an IRELATIVE slot, the IFUNC's name, or NULL. */
    const char *name;
    uint64_t resolver; /* of an IRELATIVE slot, or 0 */
};

struct imports {
    const struct import *items;
    size_t count;
};

/* By slot. */
struct imports module_imports(struct module *module);
/* For `call *slot(%rip)`. Or NULL. */
const struct import *module_import_at_slot(struct module *module, uint64_t slot);
/* For a direct branch to `target`: the import whose PLT entry, of any style, that is. Or NULL. */
const struct import *module_import_at_plt(struct module *module, uint64_t target);
/* Whether an address is in .plt, .plt.got, .plt.sec or .iplt. */
bool module_is_plt(const struct module *module, uint64_t file_address);
