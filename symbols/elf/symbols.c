#include "symbols/symbols.h"

#include "base/sort.h"
#include "symbols/elf/cursor.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/symbol_tables.h"
#include "symbols/names.h"
#include "symbols/state.h"

enum {
    VERSION_HIDDEN = 0x8000,
    /* How many symbols may lie inside the one that covers an address. */
    MAX_NESTED_SYMBOLS = 16,
};

static struct symbol_table full_table(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section_of_type(file, SHT_SYMTAB);
    if (!section || section->header.sh_link >= file->sections.count)
        return (struct symbol_table){0};
    struct bytes names = elf_section_bytes(file, &file->sections.items[section->header.sh_link]);
    return names.size ? symbol_table_from(elf_section_bytes(file, section), names)
                      : (struct symbol_table){0};
}

static size_t count_functions(const struct symbol_table *table)
{
    size_t count = 0;
    ARRAY_EACH(entry, table)
        count += ELF64_ST_TYPE(entry->st_info) == STT_FUNC && entry->st_shndx != SHN_UNDEF;
    return count;
}

/* A debug file may be damaged unnoticed, so its table must have something to add. */
static bool adds_functions(const struct symbol_table *separate, const struct symbol_table *own)
{
    return separate->count > own->count &&
           (!own->count || count_functions(separate) > count_functions(own));
}

struct symbol_tables module_symbol_tables(struct module *module, enum function_source source)
{
    struct symbol_table fullest = full_table(&module->file);
    if (source == FUNCTIONS_FROM_DEBUG) {
        module_seek_debug_file(module);
        struct symbol_table separate = full_table(&module->debug_file),
                            mini = full_table(&module->mini_debug_file);
        if (mini.count > fullest.count)
            return (struct symbol_tables){{mini, module->dynamic.symbols}, 2};
        if (adds_functions(&separate, &fullest))
            fullest = separate;
    }
    /* A .symtab has all that .dynsym has, unless `strip` was told to keep only a few. */
    bool is_whole = fullest.count > module->dynamic.symbols.count;
    return (struct symbol_tables){{fullest, module->dynamic.symbols}, is_whole ? 1 : 2};
}

static bool read_kind(const Elf64_Sym *entry, enum symbol_kind *kind)
{
    switch (ELF64_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
        *kind = SYMBOL_FUNCTION;
        return true;
    case STT_GNU_IFUNC:
        *kind = SYMBOL_IFUNC;
        return true;
    case STT_OBJECT:
        *kind = SYMBOL_OBJECT;
        return true;
    case STT_TLS:
        *kind = SYMBOL_THREAD_LOCAL;
        return true;
    case STT_NOTYPE:
        *kind = SYMBOL_LABEL;
        return true;
    default:
        return false;
    }
}

static bool is_defined(const Elf64_Sym *entry)
{
    return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
}

bool symbol_read(struct module *module, const struct symbol_table *table, const Elf64_Sym *entry,
                 struct symbol *symbol)
{
    struct cursor version = cursor_at(table->versions, 2 * (entry - table->items));
    *symbol = (struct symbol){
        .file_address = entry->st_value,
        .size = entry->st_size,
        .name = symbol_table_string(table, entry->st_name),
        .is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL,
        .is_weak = ELF64_ST_BIND(entry->st_info) == STB_WEAK,
        .is_old_version = cursor_unsigned(&version, 2) & VERSION_HIDDEN,
    };
    if (!is_defined(entry) || !read_kind(entry, &symbol->kind) || !*symbol->name)
        return false;

    /* .symtab writes a version into the name. Go's names may hold an @ of their own. */
    const char *at = module->facts.is_go ? NULL : strchr(symbol->name + 1, '@');
    if (at) {
        symbol->is_old_version = at[1] != '@';
        symbol->name = pool_copy_string(&module->pool, symbol->name, at - symbol->name);
    }
    return true;
}

bool symbol_is_preferred(const struct symbol *symbol, const struct symbol *other)
{
    const struct symbol *pair[] = {symbol, other};
    size_t faults[2][6];
    for (size_t i = 0; i < 2; i++) {
        const struct symbol *each = pair[i];
        size_t length = strlen(each->name);
        size_t own[] = {each->kind,
                        each->is_old_version,
                        name_stem_length(each->name) < length,
                        strspn(each->name, "_"),
                        each->is_local,
                        length};
        memcpy(faults[i], own, sizeof own);
    }
    for (size_t i = 0; i < COUNT_OF(faults[0]); i++)
        if (faults[0][i] != faults[1][i])
            return faults[0][i] < faults[1][i];
    return false;
}

bool module_find_export(struct module *module, const char *name, struct symbol *symbol)
{
    const struct symbol_table *table = &module->dynamic.symbols;
    struct span indexes = dynamic_candidates(&module->dynamic, name);
    bool is_found = false;
    for (uint64_t i = indexes.start; i < indexes.end; i++) {
        struct symbol each;
        if (strcmp(symbol_table_string(table, table->items[i].st_name), name) != 0 ||
            !symbol_read(module, table, &table->items[i], &each) || each.is_local)
            continue;
        if (!is_found || symbol->is_old_version)
            *symbol = each;
        is_found = true;
    }
    return is_found;
}

static uint32_t name_beginning(const char *name)
{
    uint32_t beginning = 0;
    for (int i = 0; i < 4 && name[i] && name[i] != '@'; i++)
        beginning = beginning << 8 | (uint8_t)name[i];
    return beginning;
}

bool module_find_symbol(struct module *module, const char *name, struct symbol *symbol)
{
    if (module_find_export(module, name, symbol))
        return true;

    /* Four bytes of each name are scanned faster than the names, and built faster than a map. */
    struct symbol_table table = full_table(&module->file);
    if (!module->name_beginnings.count)
        ARRAY_EACH(entry, &table)
            ARRAY_PUSH(&module->name_beginnings,
                       name_beginning(symbol_table_string(&table, entry->st_name)));

    /* Global symbols come last. */
    uint32_t beginning = name_beginning(name);
    for (size_t i = table.count; i-- > 0;)
        if (module->name_beginnings.items[i] == beginning &&
            starts_with(symbol_table_string(&table, table.items[i].st_name), name) &&
            symbol_read(module, &table, &table.items[i], symbol) && strcmp(symbol->name, name) == 0)
            return true;
    return false;
}

bool module_has_function_named(struct module *module, const char *name)
{
    struct name_query query = name_query_for(name);
    struct symbol_tables tables = module_symbol_tables(module, FUNCTIONS_FROM_FILE);
    ARRAY_EACH(table, &tables) {
        ARRAY_EACH(entry, table) {
            struct symbol symbol;
            if (is_defined(entry) &&
                name_query_may_match(&query, symbol_table_string(table, entry->st_name)) &&
                symbol_read(module, table, entry, &symbol) && symbol.kind <= SYMBOL_IFUNC &&
                name_query_matches(&query, symbol.name))
                return true;
        }
    }
    return false;
}

static void sort_symbols(struct module *module)
{
    SCOPED_ARRAY ARRAY(struct symbol) all = {0};
    struct symbol_tables tables = module_symbol_tables(
        module, module->has_sought_debug_file ? FUNCTIONS_FROM_DEBUG : FUNCTIONS_FROM_FILE);
    ARRAY_EACH(table, &tables) {
        ARRAY_EACH(entry, table) {
            struct symbol symbol;
            if (symbol_read(module, table, entry, &symbol) && symbol.kind <= SYMBOL_OBJECT)
                ARRAY_PUSH(&all, symbol);
        }
    }
    ARRAY_SORT_BY_KEY(&all);

    size_t kept = 0;
    ARRAY_EACH(symbol, &all) {
        if (!kept || all.items[kept - 1].file_address != symbol->file_address)
            all.items[kept++] = *symbol;
        else if (symbol_is_preferred(symbol, &all.items[kept - 1]))
            all.items[kept - 1] = *symbol;
    }
    all.count = kept;
    module->symbols_by_address = KEEP_ARRAY(struct sorted_symbols, &module->pool, &all);
    module->has_sorted_debug_symbols = module->has_sought_debug_file;
}

const struct symbol *module_symbol_at(struct module *module, uint64_t file_address)
{
    if (!module->symbols_by_address.items ||
        module->has_sorted_debug_symbols != module->has_sought_debug_file)
        sort_symbols(module);

    size_t rank = ARRAY_RANK(&module->symbols_by_address, file_address);
    for (size_t back = 1; back <= LESSER(rank, MAX_NESTED_SYMBOLS); back++) {
        const struct symbol *symbol = &module->symbols_by_address.items[rank - back];
        if (file_address - symbol->file_address < GREATER(symbol->size, 1))
            return symbol;
    }
    return NULL;
}
