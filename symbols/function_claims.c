#include "symbols/function_claims.h"

#include "base/sort.h"
#include "symbols/elf/frames.h"
#include "symbols/elf/go_table.h"
#include "symbols/elf/symbol_tables.h"
#include "symbols/state.h"

static bool is_function_code(const struct module *module, uint64_t file_address)
{
    return module_is_code(module, file_address) && !module_is_plt(module, file_address);
}

static void claim_symbols(struct module *module, const struct symbol_table *table,
                          struct claims *claims)
{
    uint32_t source_file = 1;
    ARRAY_EACH(entry, table) {
        source_file += ELF64_ST_TYPE(entry->st_info) == STT_FILE;
        struct symbol symbol;
        if (!is_function_code(module, entry->st_value) ||
            !symbol_read(module, table, entry, &symbol) || symbol.kind == SYMBOL_THREAD_LOCAL)
            continue;
        ARRAY_PUSH(claims, (struct claim){
                               .start = symbol.file_address,
                               .size = symbol.size,
                               .kind = symbol.kind == SYMBOL_OBJECT ? CLAIM_DATA : CLAIM_SYMBOL,
                               .source_file = symbol.is_local ? source_file : 0,
                               .symbol = symbol,
                           });
    }
}

static void claim_go_functions(struct module *module, struct claims *claims)
{
    SCOPED_ARRAY struct symbol_list symbols = {0};
    go_table_add_functions(module, &symbols);
    ARRAY_EACH(symbol, &symbols)
        if (is_function_code(module, symbol->file_address))
            ARRAY_PUSH(claims, (struct claim){symbol->file_address, symbol->size, CLAIM_SYMBOL,
                                              .symbol = *symbol});
}

/* The first span, unless its symbol or its frame shows that it is a cold piece. */
static size_t entry_span_of(struct module *module, struct spans spans)
{
    for (size_t i = 0; spans.count > 1 && i < spans.count; i++) {
        const struct symbol *symbol = module_symbol_at(module, spans.items[i].start);
        size_t length;
        if (!symbol || symbol->file_address != spans.items[i].start
                ? module_frame_is_bare(module, spans.items[i].start)
                : piece_role_of(symbol->name, &length) != ROLE_COLD)
            return i;
    }
    return 0;
}

static void claim_subprograms(struct module *module, struct claims *claims)
{
    SCOPED_ARRAY struct subprograms subprograms = {0};
    module_add_subprograms(module, &subprograms);
    ARRAY_EACH(subprogram, &subprograms) {
        struct span span = subprogram->spans.items[entry_span_of(module, subprogram->spans)];
        if (is_function_code(module, span.start))
            ARRAY_PUSH(claims, (struct claim){span.start, span.end - span.start, CLAIM_DWARF,
                                              .subprogram = *subprogram});
    }
}

struct claims claims_gather(struct module *module, enum function_source source)
{
    struct claims claims = {0};
    struct symbol_tables tables = module_symbol_tables(module, source);
    ARRAY_EACH(table, &tables)
        claim_symbols(module, table, &claims);
    if (module->facts.is_go && !tables.items[0].count)
        claim_go_functions(module, &claims);
    if (source == FUNCTIONS_FROM_DEBUG)
        claim_subprograms(module, &claims);

    struct frame_entries frames = module_frame_entries(module);
    ARRAY_EACH(frame, &frames)
        if (is_function_code(module, frame->span.start))
            ARRAY_PUSH(&claims,
                       (struct claim){frame->span.start, frame->span.end - frame->span.start,
                                      CLAIM_FRAME, .begins_with_rules = frame->begins_with_rules});
    ARRAY_SORT_BY_KEY(&claims);
    return claims;
}

enum piece_role piece_role_of(const char *name, size_t *parent_length)
{
    static const struct {
        const char *suffix;
        bool is_last;
        enum piece_role role;
    } suffixes[] = {
        {".cold", true, ROLE_COLD},     {".eh", true, ROLE_COLD},
        {".__part.", false, ROLE_COLD}, {".cold.", false, ROLE_OUTLINED},
        {".part.", false, ROLE_PART},
    };
    const char *dot = strchr(name, '.');
    for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++) {
        const char *at = strstr(dot, suffixes[i].suffix);
        if (at && at > name && (!suffixes[i].is_last || strcmp(at, suffixes[i].suffix) == 0)) {
            *parent_length = at - name;
            return suffixes[i].role;
        }
    }
    return ROLE_WHOLE;
}
