/* `dwarf_getfuncs` would skip unions, split units and local classes, and visit every body whole. */
#include "symbols/dwarf/subprograms.h"

#include "base/progress.h"
#include "symbols/dwarf/entries.h"

struct walk {
    struct module *module;
    struct unit *unit;
    struct subprograms *found;
    struct span_list spans;
    bool has_nested;
};

static void add_subprogram(struct walk *walk, Dwarf_Die *die)
{
    /* A declaration may lack its flag, and an abstract instance has none, so ask for code. */
    struct subprogram subprogram = {.die = *die, .unit = walk->unit};
    if (die_has_addresses(die)) {
        walk->spans.count = 0;
        die_add_spans(walk->module, die, &walk->spans);
        subprogram.spans = KEEP_ARRAY(struct spans, &walk->module->pool, &walk->spans);
        if (subprogram.spans.count)
            ARRAY_PUSH(walk->found, subprogram);
    } else if (walk->unit->compiler == COMPILER_GCC && !dwarf_hasattr(die, DW_AT_declaration) &&
               !dwarf_hasattr(die, DW_AT_inline)) {
        ARRAY_PUSH(walk->found, subprogram);
    }
}

static bool may_hold_subprograms(const struct walk *walk, Dwarf_Die *die)
{
    const struct unit *unit = walk->unit;
    switch (dwarf_tag(die)) {
    case DW_TAG_namespace:
    case DW_TAG_module:
        return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return unit->language != LANGUAGE_C && unit->language != LANGUAGE_GO;
    case DW_TAG_subprogram:
    case DW_TAG_lexical_block:
        /* gcc puts a lambda, a nested function or an OpenMP region inside its parent's entry. */
        return unit->compiler != COMPILER_GO && unit->language != LANGUAGE_RUST &&
               (unit->language != LANGUAGE_C || walk->has_nested) &&
               !dwarf_hasattr(die, DW_AT_declaration);
    default:
        return false;
    }
}

static enum walk_choice visit(Dwarf_Die *die, __attribute__((unused)) size_t depth, void *walk)
{
    if (dwarf_tag(die) == DW_TAG_subprogram)
        add_subprogram(walk, die);
    return may_hold_subprograms(walk, die) ? WALK_INTO : WALK_PAST;
}

void module_add_subprograms(struct module *module, bool has_nested, struct subprograms *found)
{
    struct debug_info *info = module_debug_info(module);
    SCOPED_FREE char *label = string_format("reading the DWARF of %s", module->facts.name);
    SCOPED_PROGRESS struct progress progress = progress_begin(label);
    struct walk walk = {.module = module, .found = found, .has_nested = has_nested};
    ARRAY_EACH(unit, &info->units) {
        progress_update(&progress, unit - info->units.items, info->units.count);
        walk.unit = *unit;
        die_walk(&walk.unit->root, visit, &walk);
    }
    ARRAY_FREE(&walk.spans);
}
