/* Imports: which function each GOT slot will hold, and which slot each PLT entry jumps through. */
#include "base/sort.h"
#include "symbols/elf/cursor.h"
#include "symbols/elf/symbol_tables.h"
#include "symbols/state.h"

static void add_import(struct module *module, const Elf64_Rela *relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if (type == R_X86_64_IRELATIVE) {
        ARRAY_PUSH(&module->imports,
                   (struct import){.slot = relocation->r_offset, .resolver = relocation->r_addend});
        return;
    }
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
        return;

    const Elf64_Sym *symbol = dynamic_symbol_of(&module->dynamic, relocation);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
        return;
    const char *name = symbol_table_string(&module->dynamic.symbols, symbol->st_name);
    ARRAY_PUSH(&module->imports, (struct import){.slot = relocation->r_offset, .name = name});
}

/* `strchr` rather than its weak alias `index`, but the weak `stpcpy` rather than `__stpcpy`. */
static bool is_better_name(const struct symbol *symbol, const struct symbol *best)
{
    if (symbol->name[0] != '_' && best->name[0] != '_' && symbol->is_weak != best->is_weak)
        return best->is_weak;
    return symbol_is_preferred(symbol, best);
}

static void name_resolved_imports(struct module *module)
{
    SCOPED(map_deinit) struct map by_resolver = {0};
    struct symbol_tables tables = module_symbol_tables(module, FUNCTIONS_FROM_FILE);
    ARRAY_EACH(table, &tables) {
        ARRAY_EACH(entry, table) {
            struct symbol symbol;
            if (ELF64_ST_TYPE(entry->st_info) != STT_GNU_IFUNC ||
                !symbol_read(module, table, entry, &symbol))
                continue;
            const struct symbol *best = map_get(&by_resolver, symbol.file_address);
            if (!best || is_better_name(&symbol, best))
                map_put(&by_resolver, symbol.file_address,
                        pool_copy(&module->pool, &symbol, sizeof symbol));
        }
    }
    ARRAY_EACH(import, &module->imports) {
        const struct symbol *best =
            import->resolver ? map_get(&by_resolver, import->resolver) : NULL;
        if (best)
            import->name = best->name;
    }
}

struct imports module_imports(struct module *module)
{
    if (!module->has_read_imports) {
        module->has_read_imports = true;
        for (size_t i = 0; i < COUNT_OF(module->dynamic.relocations); i++)
            ARRAY_EACH(relocation, &module->dynamic.relocations[i])
                add_import(module, relocation);
        ARRAY_SORT_BY_KEY(&module->imports);

        bool has_resolvers = false;
        ARRAY_EACH(import, &module->imports)
            has_resolvers |= import->resolver != 0;
        if (has_resolvers)
            name_resolved_imports(module);
    }
    return (struct imports){module->imports.items, module->imports.count};
}

const struct import *module_import_at_slot(struct module *module, uint64_t slot)
{
    struct imports imports = module_imports(module);
    size_t rank = ARRAY_RANK(&imports, slot);
    return imports.items && rank && imports.items[rank - 1].slot == slot ? &imports.items[rank - 1]
                                                                         : NULL;
}

static bool skip_opcode(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    return code->left >= size && memcmp(code->next, opcode, size) == 0 &&
           cursor_take(code, size).size;
}

/* An entry is `[endbr64] [mov $index,%r11d] [bnd] jmp *slot(%rip)`, or loads r11 from the slot. */
static uint64_t slot_of_entry(const struct module *module, uint64_t entry)
{
    struct bytes bytes = module_bytes_at(module, entry);
    struct cursor code = cursor_at(bytes, 0);
    skip_opcode(&code, "\xf3\x0f\x1e\xfa");
    if (skip_opcode(&code, "\x41\xbb"))
        cursor_take(&code, 4);
    skip_opcode(&code, "\xf2");
    bool is_retpoline = module_is_plt(module, entry) && skip_opcode(&code, "\x4c\x8b\x1d");
    if (!is_retpoline && !skip_opcode(&code, "\xff\x25"))
        return 0;
    int64_t displacement = sign_extend(cursor_unsigned(&code, 4), 32);
    return code.has_failed ? 0 : entry + (bytes.size - code.left) + displacement;
}

const struct import *module_import_at_plt(struct module *module, uint64_t target)
{
    /* With -fno-plt a real function may be nothing but such a jump. */
    if (module->file.sections.count && !module_is_plt(module, target))
        return NULL;
    uint64_t slot = slot_of_entry(module, target);
    return slot ? module_import_at_slot(module, slot) : NULL;
}

bool module_is_plt(const struct module *module, uint64_t file_address)
{
    for (size_t i = 0; i < COUNT_OF(module->plt_spans); i++)
        if (span_holds(module->plt_spans[i], file_address))
            return true;
    return false;
}
