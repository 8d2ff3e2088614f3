/*
 * Prototypes of imported functions. An optimizing compiler describes each function that a unit
 * calls, so that it can describe the calls.
 */
#include "base/hash.h"
#include "symbols/dwarf/type_entries.h"
#include "symbols/dwarf/units.h"
#include "symbols/dwarf/variables.h"
#include "symbols/names.h"
#include "symbols/prototype.h"

struct declaration {
    const char *name;
    Dwarf_Die die;
    enum language language;
    const struct prototype *prototype;
};

struct declaration_search {
    struct map *wanted;
    enum language language;
};

static uint64_t key_of(const char *name)
{
    return hash_bytes(name, strlen(name));
}

/* gcc declares a built-in with no types at all, and C's `int f()` says nothing of them. */
static bool states_types(Dwarf_Die *die, const char *linkage_name, enum language language)
{
    if (die_number(die, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal)
        return false;
    bool has_any = dwarf_haschildren(die) > 0 || dwarf_hasattr(die, DW_AT_type);
    if (language == LANGUAGE_CPP)
        return has_any ||
               (name_is_mangled(linkage_name) && strrchr(linkage_name, '\0')[-1] == 'v' &&
                !starts_with(linkage_name, "_ZN"));
    return language == LANGUAGE_C && die_flag(die, DW_AT_prototyped);
}

/*
 * gcc declares a constructor or destructor once, under a name that is never linked, and gives each
 * variant that is called an entry of its own, which refers to that.
 */
static bool is_declaration(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_declaration) ||
           (dwarf_hasattr(die, DW_AT_abstract_origin) && dwarf_hasattr(die, DW_AT_linkage_name));
}

static enum walk_choice seek_declaration(Dwarf_Die *die, size_t depth, void *context)
{
    const struct declaration_search *search = context;
    int tag = dwarf_tag(die);
    if (tag != DW_TAG_subprogram)
        return search->language == LANGUAGE_CPP &&
                       (tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
                        tag == DW_TAG_structure_type)
                   ? WALK_INTO
                   : WALK_PAST;
    if (!is_declaration(die))
        return WALK_PAST;

    /* A method with no linkage name, such as a constructor, is not the C function of its name. */
    const char *name = die_linkage_name(die) ?: depth == 1 ? die_name(die) : NULL;
    struct declaration *found = name ? map_get(search->wanted, key_of(name)) : NULL;
    if (found && !found->die.addr && strcmp(found->name, name) == 0 &&
        states_types(die, name, search->language))
        *found = (struct declaration){name, *die, .language = search->language};
    return WALK_PAST;
}

/* dwz moves declarations into partial units, which name no language. */
static void search_file(struct module *module, Dwarf *dwarf, struct declaration_search *search)
{
    Dwarf_CU *handle = NULL;
    Dwarf_Die root;
    while (dwarf && dwarf_get_units(dwarf, handle, &handle, NULL, NULL, &root, NULL) == 0) {
        search->language = unit_of(module, &root)->language ?: LANGUAGE_C;
        if (dwarf_tag(&root) == DW_TAG_partial_unit)
            die_walk(&root, seek_declaration, search);
    }
}

static void find_declarations(struct module *module, struct debug_info *info)
{
    struct imports imports = module_imports(module);
    ARRAY_EACH(import, &imports) {
        struct declaration declaration = {.name = import->name};
        if (import->name)
            map_put(&info->declarations, key_of(import->name),
                    pool_copy(&module->pool, &declaration, sizeof declaration));
    }
    struct declaration_search search = {.wanted = &info->declarations};
    ARRAY_EACH(unit, &info->units) {
        search.language = (*unit)->language;
        die_walk(&(*unit)->root, seek_declaration, &search);
    }
    search_file(module, info->main.dwarf, &search);
    search_file(module, info->shared.dwarf, &search);
}

static const struct prototype *place(struct module *module, struct declaration *declaration)
{
    struct prototype *prototype = POOL_NEW(&module->pool, struct prototype);
    struct abi_cursor *cursor = &prototype->after_parameters;
    struct variable *result = &prototype->result;
    result->type = type_complete(type_of_die(module, &declaration->die, declaration->language));
    result->location = abi_place_result(cursor, result->type, &module->pool);

    SCOPED_ARRAY struct parameter_entries entries = die_own_parameters(&declaration->die);
    SCOPED_ARRAY ARRAY(struct variable) parameters = {0};
    ARRAY_EACH(die, &entries.dies) {
        const struct type *type = type_complete(type_of_die(module, die, declaration->language));
        ARRAY_PUSH(&parameters, (struct variable){die_name(die), type,
                                                  abi_place_argument(cursor, type, &module->pool),
                                                  die_flag(die, DW_AT_artificial)});
    }
    prototype->parameters = KEEP_ARRAY(struct variables, &module->pool, &parameters);
    prototype->is_variadic = entries.is_variadic;
    return prototype;
}

const struct prototype *module_declared_prototype(struct module *module, const char *linkage_name)
{
    struct debug_info *info = module_debug_info(module);
    if (!info->declarations.count && info->units.count)
        find_declarations(module, info);
    struct declaration *found = map_get(&info->declarations, key_of(linkage_name));
    if (!found || !found->die.addr || strcmp(found->name, linkage_name) != 0)
        return NULL;
    if (!found->prototype)
        found->prototype = place(module, found);
    return found->prototype;
}
