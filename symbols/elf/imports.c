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

static void name_resolved_imports(struct module *module)
{
    SCOPED_ARRAY ARRAY(struct symbol) ifuncs = {0};
    struct symbol_tables tables = module_symbol_tables(module, FUNCTIONS_FROM_FILE);
    ARRAY_EACH(table, &tables) {
        ARRAY_EACH(entry, table) {
            struct symbol symbol;
            if (ELF64_ST_TYPE(entry->st_info) == STT_GNU_IFUNC &&
                symbol_read(module, table, entry, &symbol))
                ARRAY_PUSH(&ifuncs, symbol);
        }
    }
    ARRAY_SORT_BY_KEY(&ifuncs);

    ARRAY_EACH(import, &module->imports) {
        const struct symbol *best = NULL;
        for (size_t i = import->resolver ? ARRAY_RANK(&ifuncs, import->resolver) : 0;
             i > 0 && ifuncs.items[i - 1].file_address == import->resolver; i--) {
            /* `strchr` rather than its weak alias `index`. */
            const struct symbol *each = &ifuncs.items[i - 1];
            bool is_plain = each->name[0] != '_';
            if (!best || (is_plain && best->is_weak && !each->is_weak) ||
                ((best->name[0] == '_' || best->is_weak == each->is_weak) &&
                 symbol_is_preferred(each, best)))
                best = each;
        }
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
    return rank && imports.items[rank - 1].slot == slot ? &imports.items[rank - 1] : NULL;
}

static bool skip_opcode(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    return code->left >= size && memcmp(code->next, opcode, size) == 0 &&
           cursor_take(code, size).size;
}

/* Every linker's entry is `[endbr64] [mov $index,%r11d] [bnd] jmp *slot(%rip)`, or a load of r11.
 */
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
