#include "symbols/scopes.h"

#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/name_index.h"
#include "symbols/dwarf/variables.h"
#include "symbols/function_table.h"
#include "symbols/names.h"
#include "symbols/prototype.h"

/* A scope, and the entry that it was made from. */
struct scope_record {
    struct scope scope;
    Dwarf_Die die;
};

struct variable_list ARRAY_OF(struct variable);

static Dwarf_Die die_of(const struct scope *scope)
{
    return ((const struct scope_record *)scope)->die;
}

static const char *inlined_name(struct module *module, Dwarf_Die *die)
{
    SCOPED_TEXT struct text name = {0};
    const char *linkage_name = die_linkage_name(die);
    if (linkage_name && name_is_mangled(linkage_name))
        name_add_source(&name, linkage_name);
    else
        die_add_qualified_name(module, die, &name);
    return pool_copy_string(&module->pool, text_string(&name), name.length);
}

static struct scope read_inlined(struct module *module, Dwarf_Die *die, const struct scope *caller)
{
    SCOPED_ARRAY struct span_list spans = {0};
    die_add_spans(module, die, &spans);
    struct scope scope = {
        .name = inlined_name(module, die),
        .entry = spans.count ? spans.items->start : 0,
        .spans = KEEP_ARRAY(struct spans, &module->pool, &spans),
        .place = die_place(module, die, DW_AT_decl_file, DW_AT_decl_line),
        .call_place = die_place(module, die, DW_AT_call_file, DW_AT_call_line),
        .caller = caller,
        .function = caller->function,
    };
    /* gcc's DW_AT_entry_pc may lie in an empty range, or in none. */
    Dwarf_Attribute attribute;
    Dwarf_Addr entry;
    if (dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), &entry) == 0 &&
        module_function_at(module, FUNCTIONS_FROM_DEBUG, entry) == scope.function)
        scope.entry = entry;
    return scope;
}

static const struct scope *keep_scope(struct module *module, Dwarf_Die *die, struct scope scope)
{
    struct scope_record *record = POOL_NEW(&module->pool, struct scope_record);
    *record = (struct scope_record){scope, *die};
    map_put(&module->debug_info->scopes, (uintptr_t)die->addr, record);
    return &record->scope;
}

static const struct scope *inlined_scope(struct module *module, Dwarf_Die *die,
                                         const struct scope *caller)
{
    return map_get(&module->debug_info->scopes, (uintptr_t)die->addr)
               ?: keep_scope(module, die, read_inlined(module, die, caller));
}

static const struct scope *function_scope(struct module *module, const struct function *function)
{
    Dwarf_Die *die = &function_details(module, function)->die;
    return map_get(&module->debug_info->scopes, (uintptr_t)die->addr)
               ?: keep_scope(module, die,
                             (struct scope){function_name(module, function), function->entry,
                                            function->spans, function_place(module, function),
                                            .function = function});
}

/* The way down from an entry to the innermost block or inlined instance that holds an address. */
struct descent {
    struct dies path;
    size_t confirmed; /* how much of the path is known to lead there */
    uint64_t file_address;
};

static enum walk_choice descend(Dwarf_Die *die, size_t depth, void *context)
{
    struct descent *descent = context;
    int tag = dwarf_tag(die);
    if (depth <= descent->confirmed)
        return WALK_STOP;
    /* A block with no addresses of its own may still have some inside it. */
    bool is_open = tag == DW_TAG_lexical_block && !die_has_addresses(die);
    if (!is_open && ((tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) ||
                     !die_holds(die, descent->file_address)))
        return WALK_PAST;
    descent->path.count = depth - 1;
    ARRAY_PUSH(&descent->path, *die);
    descent->confirmed = is_open ? descent->confirmed : depth;
    return WALK_INTO;
}

/* Outermost first. The caller frees it. */
static struct dies blocks_at(Dwarf_Die parent, uint64_t file_address)
{
    struct descent descent = {.file_address = file_address};
    die_walk(&parent, descend, &descent);
    descent.path.count = descent.confirmed;
    return descent.path;
}

/* The scope that a path of blocks and inlined instances leads to. */
static const struct scope *scope_down(struct module *module, const struct function *function,
                                      const struct dies *path)
{
    const struct scope *scope = function_scope(module, function);
    ARRAY_EACH(step, path)
        if (dwarf_tag(step) == DW_TAG_inlined_subroutine)
            scope = inlined_scope(module, step, scope);
    return scope;
}

const struct scope *module_scope_at(struct module *module, uint64_t file_address)
{
    const struct function *function =
        module_function_at(module, FUNCTIONS_FROM_DEBUG, file_address);
    if (!function || !function->has_dwarf)
        return NULL;
    SCOPED_ARRAY struct dies path =
        blocks_at(function_details(module, function)->die, file_address);
    return scope_down(module, function, &path);
}

/* A search through one function for inlined instances. Scopes are made only for those found. */
struct inline_search {
    struct module *module;
    const struct name_query *query; /* NULL for all */
    const struct function *function;
    struct dies path;
    struct scope_list *found;
};

static void consider_inlined(struct inline_search *search, Dwarf_Die *die)
{
    const struct name_query *query = search->query;
    const char *linkage_name = query ? die_linkage_name(die) : NULL;
    if (query && !name_query_may_match(query, linkage_name ?: "") &&
        !name_query_may_match(query, die_name(die) ?: ""))
        return;
    const struct scope *scope = scope_down(search->module, search->function, &search->path);
    if (scope->entry && (!query || name_query_matches_source(query, scope->name) ||
                         (linkage_name && strcmp(linkage_name, query->name) == 0)))
        ARRAY_PUSH(search->found, scope);
}

static enum walk_choice seek_inlined(Dwarf_Die *die, size_t depth, void *context)
{
    struct inline_search *search = context;
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine)
        return WALK_PAST;
    search->path.count = depth - 1;
    ARRAY_PUSH(&search->path, *die);
    if (tag == DW_TAG_inlined_subroutine)
        consider_inlined(search, die);
    return WALK_INTO;
}

static void search_function(struct module *module, const struct function *function,
                            const struct name_query *query, struct scope_list *found)
{
    struct inline_search search = {module, query, function, .found = found};
    die_walk(&function_details(module, function)->die, seek_inlined, &search);
    ARRAY_FREE(&search.path);
}

void function_inlined_scopes(struct module *module, const struct function *function,
                             struct scope_list *found)
{
    const struct function *described = function_with_dwarf(module, function);
    if (described)
        search_function(module, described, NULL, found);
}

void module_find_inlined(struct module *module, const char *name, struct scope_list *found)
{
    struct name_query query = name_query_for(name);
    struct functions functions = module_functions(module, FUNCTIONS_FROM_DEBUG);
    ARRAY_EACH(function, &functions)
        if (function->has_dwarf)
            search_function(module, function, &query, found);
}

static struct site site_in(struct module *module, const struct scope *scope, uint64_t file_address)
{
    return (struct site){module, function_details(module, scope->function)->die, file_address,
                         .is_entry = file_address == scope->function->entry,
                         .is_start = file_address == scope->entry};
}

static void add_variable(const struct site *site, const struct scope *scope, Dwarf_Die *die,
                         struct variable_list *variables)
{
    struct located located;
    ARRAY_PUSH(variables, die_variable(site, die, scope->function->language, &located));
}

struct variables scope_parameters(struct module *module, const struct scope *scope,
                                  uint64_t file_address)
{
    if (!scope->caller && file_address == scope->entry) {
        const struct prototype *prototype = function_prototype(module, scope->function);
        return prototype ? prototype->parameters : (struct variables){0};
    }
    Dwarf_Die instance = die_of(scope);
    struct site site = site_in(module, scope, file_address);
    SCOPED_ARRAY struct parameter_entries entries = die_parameters(&instance);
    SCOPED_ARRAY struct variable_list variables = {0};
    ARRAY_EACH(die, &entries.dies)
        if (scope->function->language != LANGUAGE_GO ||
            !die_inherited_flag(die, DW_AT_variable_parameter))
            add_variable(&site, scope, die, &variables);
    return KEEP_ARRAY(struct variables, &module->pool, &variables);
}

static bool is_local(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_variable && !dwarf_hasattr(die, DW_AT_declaration) &&
           die_name(die);
}

static void add_block_locals(const struct site *site, const struct scope *scope, Dwarf_Die *block,
                             struct variable_list *variables)
{
    SCOPED(map_deinit) struct map seen = {0};
    DIE_EACH_CHILD(child, block) {
        if (!is_local(&child))
            continue;
        /* A static has its place on the abstract entry alone. */
        Dwarf_Die origin = die_origin(&child);
        map_put(&seen, (uintptr_t)origin.addr, origin.addr);
        bool is_placed =
            dwarf_hasattr(&child, DW_AT_location) || dwarf_hasattr(&child, DW_AT_const_value);
        add_variable(site, scope, is_placed ? &child : &origin, variables);
    }
    Dwarf_Die abstract = die_origin(block);
    if (abstract.addr != block->addr)
        DIE_EACH_CHILD(child, &abstract)
            if (is_local(&child) && !map_get(&seen, (uintptr_t)child.addr))
                add_variable(site, scope, &child, variables);
}

struct variables scope_locals(struct module *module, const struct scope *scope,
                              uint64_t file_address)
{
    Dwarf_Die own = die_of(scope);
    SCOPED_ARRAY struct dies blocks = blocks_at(own, file_address);
    size_t count = 0;
    while (count < blocks.count && dwarf_tag(&blocks.items[count]) == DW_TAG_lexical_block)
        count++;

    struct site site = site_in(module, scope, file_address);
    SCOPED_ARRAY struct variable_list variables = {0};
    while (count--)
        add_block_locals(&site, scope, &blocks.items[count], &variables);
    add_block_locals(&site, scope, &own, &variables);
    return KEEP_ARRAY(struct variables, &module->pool, &variables);
}

const struct variable *module_find_global(struct module *module, const char *name, uint64_t near)
{
    Dwarf_Die die = name_index_find(module, NAMED_VARIABLE, name, near);
    if (!die.addr)
        return NULL;
    struct site site = {.module = module, .file_address = near};
    struct located located;
    struct variable variable = die_variable(&site, &die, LANGUAGE_UNKNOWN, &located);
    return pool_copy(&module->pool, &variable, sizeof variable);
}
