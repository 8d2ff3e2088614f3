#include "symbols/conventions/habits.h"

#include "symbols/dwarf/expression.h"

static bool shows_tracking(const struct unit *unit, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr base, start, end;
    Dwarf_Op *operations;
    size_t count;
    unsigned number;
    if (!dwarf_attr(variable, DW_AT_location, &attribute))
        return false;
    if (unit->compiler == COMPILER_GCC && attribute_is_list(&attribute))
        return true;
    /* At -O0, LLVM has lists for what is passed by reference, and gcc honours `register`. */
    return dwarf_getlocations(&attribute, 0, &base, &start, &end, &operations, &count) > 0 &&
           count && operation_names_register(operations, &number) &&
           !register_is_callee_saved(number);
}

static enum walk_choice survey(Dwarf_Die *die, __attribute__((unused)) size_t depth, void *context)
{
    const struct unit *unit = context;
    int tag = dwarf_tag(die);
    if ((tag == DW_TAG_formal_parameter || tag == DW_TAG_variable) && shows_tracking(unit, die)) {
        *unit->habits = (struct unit_habits){.has_types = true, .tracks_variables = true};
        return WALK_STOP;
    }
    unit->habits->has_types |=
        tag == DW_TAG_formal_parameter || tag == DW_TAG_base_type || tag == DW_TAG_imported_unit;
    bool may_hold_variables = tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
                              tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
                              (tag == DW_TAG_structure_type && unit->language == LANGUAGE_RUST);
    return may_hold_variables ? WALK_INTO : WALK_PAST;
}

static bool is_gcc_unoptimized(const char *producer)
{
    const char *last = NULL;
    for (const char *at = producer; (at = strstr(at, " -O")); at++)
        last = at;
    return last ? last[3] == '0' : strstr(producer, " -march=") != NULL;
}

const struct unit_habits *unit_habits(struct module *module, struct unit *unit)
{
    if (unit->habits)
        return unit->habits;
    unit->habits = POOL_NEW(&module->pool, struct unit_habits);
    die_walk(&unit->root, survey, unit);

    /* Without tracking, gcc names where a parameter is moved to, not where it came in. */
    const char *off = strstr(unit->producer, " -fno-var-tracking");
    if (unit->compiler == COMPILER_GCC &&
        (is_gcc_unoptimized(unit->producer) || (off && off[strlen(" -fno-var-tracking")] != '-')))
        unit->habits->tracks_variables = false;
    return unit->habits;
}
