#include "symbols/functions.h"

#include "symbols/dwarf/entries.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/function_table.h"
#include "symbols/names.h"
#include "symbols/state.h"

/* How many hand-written functions may lie inside the one that covers an address. */
enum {
    MAX_NESTED_FUNCTIONS = 8
};

struct functions module_functions(struct module *module, enum function_source source)
{
    const struct function_table *table = module_function_table(module, source);
    return (struct functions){table->functions.items, table->functions.count};
}

const struct function *module_function_at(struct module *module, enum function_source source,
                                          uint64_t file_address)
{
    const struct function_table *table = module_function_table(module, source);
    size_t rank = ARRAY_RANK(&table->spans, file_address);
    for (size_t back = 1; back <= LESSER(rank, MAX_NESTED_FUNCTIONS); back++)
        if (span_holds(table->spans.items[rank - back].span, file_address))
            return table->spans.items[rank - back].function;
    return NULL;
}

struct function_details *function_details(struct module *module, const struct function *function)
{
    struct function_table *table = module->function_tables[FUNCTIONS_FROM_FILE];
    if (!table || (uintptr_t)function - (uintptr_t)table->functions.items >=
                      table->functions.count * sizeof *function)
        table = module->function_tables[FUNCTIONS_FROM_DEBUG];
    return &table->details.items[function - table->functions.items];
}

const struct function *function_with_dwarf(struct module *module, const struct function *function)
{
    if (function->has_dwarf)
        return function;
    const struct function *same = module_function_at(module, FUNCTIONS_FROM_DEBUG, function->entry);
    return same && same->entry == function->entry && same->has_dwarf ? same : NULL;
}

static bool is_match(struct module *module, const struct function *function,
                     const struct name_query *query)
{
    ARRAY_EACH(alias, &function->aliases)
        if (name_query_matches(query, *alias))
            return true;
    if (!function->linkage_name)
        return strstr(query->name, "+0x") &&
               strcmp(query->name, function_name(module, function)) == 0;
    return name_query_may_match(query, function->linkage_name) &&
           (strcmp(query->name, function->linkage_name) == 0 ||
            name_query_matches_source(query, function_name(module, function)));
}

void module_find_functions(struct module *module, enum function_source source, const char *name,
                           struct function_list *found)
{
    struct name_query query = name_query_for(name);
    struct functions functions = module_functions(module, source);
    ARRAY_EACH(function, &functions)
        if (is_match(module, function, &query))
            ARRAY_PUSH(found, function);
}

/* What DWARF knows better than the linkage name. */
static void refine_name(const struct function *function, Dwarf_Die *die, struct text *name)
{
    const char *own = die_name(die), *text = text_string(name);
    if (!own)
        return;
    size_t marker = strlen("{{closure}}");
    if (starts_with(own, "{closure#") && name->length >= marker &&
        strcmp(text + name->length - marker, "{{closure}}") == 0) {
        /* Rust's first scheme names all the closures of a function alike. */
        name->length -= marker;
        text_add_bytes(name, own, strcspn(own, "<"));
    } else if (function->language == LANGUAGE_OTHER && !name_is_mangled(function->linkage_name)) {
        /* Fortran's `solve` is linked as `solve_` or `__module_MOD_solve`. */
        if (strstr(text, own)) {
            name->length = 0;
            text_add(name, own);
        }
    } else if (starts_with(text, own) && text[strlen(own)] == '.' && !function->is_resolver) {
        /* A clone of a kind that has no fixed suffix, such as `sum.avx2`. */
        name->length = strlen(own);
    }
}

const char *function_name(struct module *module, const struct function *function)
{
    struct function_details *details = function_details(module, function);
    if (details->name)
        return details->name;

    SCOPED_TEXT struct text name = {0};
    if (!function->linkage_name) {
        uint64_t base = ROUND_DOWN(module->facts.extent.start, 4096);
        text_add_format(&name, "%s+", module->facts.name);
        text_add_hex(&name, function->entry - base);
    } else if (function->language == LANGUAGE_GO) {
        /* `main.cold` is a function here, not a piece of one. */
        const char *dot = strrchr(function->linkage_name, '.');
        text_add(&name, function->linkage_name);
        name.length -= dot && strcmp(dot, ".abi0") == 0 ? strlen(dot) : 0;
    } else {
        name_add_source(&name, function->linkage_name);
        if (function->has_dwarf)
            refine_name(function, &details->die, &name);
    }
    details->name = pool_copy_string(&module->pool, text_string(&name), name.length);
    return details->name;
}

struct source_place function_place(struct module *module, const struct function *function)
{
    struct source_place place = {0};
    if (function->has_dwarf)
        place = die_place(module, &function_details(module, function)->die, DW_AT_decl_file,
                          DW_AT_decl_line);
    /* Go and the assembler leave the line out. Asking must not load a debug file, though. */
    struct line line;
    const struct unit *unit =
        module->debug_info && !place.line ? unit_at(module, function->entry) : NULL;
    if (unit && (function->has_dwarf || unit->language == LANGUAGE_ASSEMBLY) &&
        module_line_at(module, function->entry, &line))
        return line.place;
    return place;
}
