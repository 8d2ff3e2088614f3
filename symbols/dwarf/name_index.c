#include "symbols/dwarf/name_index.h"

#include "base/hash.h"
#include "symbols/dwarf/entries.h"

/* All of one kind and one unqualified name are chained, latest first. */
struct named {
    Dwarf_Die die;
    /* What a look-up returns: `die`, or an enumerator's enum. */
    Dwarf_Die result;
    const struct unit *unit;
    struct named *next;
};

struct indexing {
    struct module *module;
    const struct unit *unit;
    struct dies roots; /* yet to be walked */
    struct map seen_roots;
};

/* What follows the last `::` outside any template arguments. */
static const char *unqualified(const char *name)
{
    const char *last = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth == 0 && at[0] == ':' && at[1] == ':')
            last = at + 2;
    }
    return last;
}

static uint64_t key_of(enum named_kind kind, const char *name)
{
    return hash_bytes(name, strlen(name)) << 3 | kind;
}

static void add_named(struct indexing *indexing, enum named_kind kind, Dwarf_Die *die,
                      Dwarf_Die *result)
{
    const char *name = die_name(die);
    if (!name)
        return;
    struct map *names = &indexing->module->debug_info->names;
    uint64_t key = key_of(kind, unqualified(name));
    struct named *named = POOL_NEW(&indexing->module->pool, struct named);
    *named = (struct named){*die, *result, indexing->unit, map_get(names, key)};
    map_put(names, key, named);
}

static void add_root(struct indexing *indexing, Dwarf_Die root)
{
    if (!root.addr || map_get(&indexing->seen_roots, (uintptr_t)root.addr))
        return;
    map_put(&indexing->seen_roots, (uintptr_t)root.addr, root.addr);
    ARRAY_PUSH(&indexing->roots, root);
}

static enum walk_choice index_entry(Dwarf_Die *die, __attribute__((unused)) size_t depth,
                                    void *context)
{
    struct indexing *indexing = context;
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_imported_unit) {
        add_root(indexing, die_reference(die, DW_AT_import));
    } else if (tag == DW_TAG_typedef || tag == DW_TAG_base_type) {
        add_named(indexing, NAMED_PLAIN_TYPE, die, die);
    } else if (tag == DW_TAG_variable || tag == DW_TAG_member || tag == DW_TAG_constant) {
        if (dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr(die, DW_AT_const_value))
            add_named(indexing, NAMED_VARIABLE, die, die);
    } else if (tag == DW_TAG_enumeration_type && !dwarf_hasattr(die, DW_AT_declaration)) {
        add_named(indexing, NAMED_ENUM, die, die);
        DIE_EACH_CHILD(child, die)
            add_named(indexing, NAMED_ENUMERATOR, &child, die);
    } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
               tag == DW_TAG_union_type) {
        if (!dwarf_hasattr(die, DW_AT_declaration))
            add_named(indexing, tag == DW_TAG_union_type ? NAMED_UNION : NAMED_STRUCT, die, die);
        if (indexing->unit->language != LANGUAGE_C || indexing->unit->compiler != COMPILER_GCC)
            return WALK_INTO;
    }
    return tag == DW_TAG_namespace ? WALK_INTO : WALK_PAST;
}

/* What dwz has moved into a partial unit counts as the first importer's. */
static void index_unit(struct indexing *indexing, const struct unit *unit)
{
    indexing->unit = unit;
    add_root(indexing, unit->root);
    while (indexing->roots.count) {
        Dwarf_Die root = indexing->roots.items[--indexing->roots.count];
        die_walk(&root, index_entry, indexing);
    }
}

static void build_index(struct module *module, struct debug_info *info)
{
    struct indexing indexing = {.module = module};
    ARRAY_EACH(unit, &info->units)
        index_unit(&indexing, *unit);
    Dwarf_CU *handle = NULL;
    Dwarf_Die root;
    uint8_t type;
    while (info->main.dwarf &&
           dwarf_get_units(info->main.dwarf, handle, &handle, NULL, &type, &root, NULL) == 0) {
        if (type == DW_UT_type)
            index_unit(&indexing, unit_of(module, &root));
    }
    map_deinit(&indexing.seen_roots);
    ARRAY_FREE(&indexing.roots);
}

/* Leaves out what nobody types: an anonymous namespace, and libstdc++'s inline one. */
static void drop_unwritten(char *name)
{
    static const char *const unwritten[] = {"(anonymous namespace)::", "__cxx11::"};
    for (size_t i = 0; i < COUNT_OF(unwritten); i++)
        for (char *at; (at = strstr(name, unwritten[i]));)
            memmove(at, at + strlen(unwritten[i]), strlen(at + strlen(unwritten[i])) + 1);
}

/* 0 if `name` cannot mean this entry from inside `context`; more for a closer scope. */
static size_t closeness(struct module *module, struct named *named, const char *name,
                        const char *context)
{
    SCOPED_TEXT struct text text = {0};
    die_add_qualified_name(module, &named->die, &text);
    char *full = text_string(&text);
    drop_unwritten(full);
    if (strlen(full) < strlen(name))
        return 0;
    size_t prefix = strlen(full) - strlen(name);
    bool is_visible = strcmp(full + prefix, name) == 0 && (!prefix || full[prefix - 1] == ':') &&
                      strncmp(full, context, prefix) == 0;
    return is_visible ? prefix + 1 : 0;
}

Dwarf_Die name_index_find(struct module *module, enum named_kind kind, const char *name,
                          uint64_t near)
{
    struct debug_info *info = module_debug_info(module);
    if (!info->has_names)
        build_index(module, info);
    info->has_names = true;

    const struct unit *near_unit = near ? unit_at(module, near) : NULL;
    const struct function *function =
        near_unit ? module_function_at(module, FUNCTIONS_FROM_DEBUG, near) : NULL;
    SCOPED_FREE char *context = string_copy(function ? function_name(module, function) : "");
    SCOPED_FREE char *wanted = string_copy(name);
    drop_unwritten(context);
    drop_unwritten(wanted);

    Dwarf_Die best = {0};
    size_t best_score = 0;
    for (struct named *named = map_get(&info->names, key_of(kind, unqualified(name))); named;
         named = named->next) {
        size_t score = 4 * closeness(module, named, wanted, context);
        if (score)
            score +=
                2 * (named->unit == near_unit) + die_inherited_flag(&named->die, DW_AT_external);
        if (score > best_score) {
            best = named->result;
            best_score = score;
        }
        if (best_score && !near && kind != NAMED_VARIABLE)
            break;
    }
    return best;
}
