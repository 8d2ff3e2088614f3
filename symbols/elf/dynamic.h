/*
 * The tables that the loader reads, found as it finds them: through PT_DYNAMIC. So they serve a
 * file that has no section headers too.
 */
#pragma once

#include "symbols/module.h"

#include <elf.h>

struct symbol_table {
    const Elf64_Sym *items;
    size_t count;
    struct bytes strings; /* empty, or ends with a NUL */
    struct bytes versions;
};

struct relocations {
    const Elf64_Rela *items;
    size_t count;
};

struct dynamic {
    struct symbol_table symbols;
    struct bytes gnu_hash;
    /* DT_RELA, DT_JMPREL. A static program's IRELATIVE relocations stand in for the second. */
    struct relocations relocations[2];
    struct bytes packed_relocations; /* DT_RELR */
};

/* Fills `module->dynamic`, and the facts that come from it. */
void dynamic_read(struct module *module);

struct symbol_table symbol_table_from(struct bytes symbols, struct bytes strings);

/* "" for an offset that is out of bounds. */
static inline const char *symbol_table_string(const struct symbol_table *table, uint64_t offset)
{
    return offset < table->strings.size ? (const char *)table->strings.data + offset : "";
}

/* The dynamic symbol that a relocation refers to, or NULL. */
const Elf64_Sym *dynamic_symbol_of(const struct dynamic *dynamic, const Elf64_Rela *relocation);

/* The indexes of the dynamic symbols that may have this name. */
struct span dynamic_candidates(const struct dynamic *dynamic, const char *name);
