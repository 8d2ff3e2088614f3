/* What a caller passed, as DW_TAG_call_site and its GNU forerunner record it. */
#include "symbols/dwarf/expression.h"
#include "symbols/function_table.h"
#include "symbols/scopes.h"

static bool find_either(Dwarf_Die *die, unsigned standard, unsigned older, Dwarf_Attribute *found)
{
    return dwarf_attr(die, standard, found) || dwarf_attr(die, older, found);
}

static Dwarf_Die find_call(Dwarf_Die *parent, uint64_t return_address, int depth)
{
    DIE_EACH_CHILD(child, parent) {
        int tag = dwarf_tag(&child);
        Dwarf_Attribute attribute;
        Dwarf_Addr file_address;
        Dwarf_Die found = {0};
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
            if (find_either(&child, DW_AT_call_return_pc, DW_AT_low_pc, &attribute) &&
                dwarf_formaddr(&attribute, &file_address) == 0 && file_address == return_address)
                found = child;
        } else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                   depth < DIE_MAX_DEPTH) {
            found = find_call(&child, return_address, depth + 1);
        }
        if (found.addr)
            return found;
    }
    return (Dwarf_Die){0};
}

/* Empty if there is no such attribute, or if no recipe can express it. */
static struct recipe compile_either(const struct site *site, Dwarf_Die *die, unsigned standard,
                                    unsigned older)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations = NULL, plain;
    size_t count = find_either(die, standard, older, &attribute)
                       ? expression_at(site, &attribute, &operations)
                       : 0;
    unsigned number;
    /* clang names the register that holds a target, where gcc gives its value. */
    if (count == 1 && operation_names_register(operations, &number)) {
        plain = (Dwarf_Op){.atom = DW_OP_bregx, .number = number};
        operations = &plain;
    }
    struct compiled compiled;
    return expression_compile(site, &attribute, operations, count, &compiled) ? compiled.recipe
                                                                              : (struct recipe){0};
}

static bool is_passed_in(const struct site *site, Dwarf_Die *parameter, unsigned wanted)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    unsigned number;
    return dwarf_attr(parameter, DW_AT_location, &attribute) &&
           expression_at(site, &attribute, &operations) == 1 &&
           operation_names_register(operations, &number) && number == wanted;
}

static void read_target(const struct site *site, Dwarf_Die *call, struct call_site *found)
{
    found->target_recipe =
        compile_either(site, call, DW_AT_call_target, DW_AT_GNU_call_site_target);
    Dwarf_Attribute attribute;
    Dwarf_Die callee;
    if (!find_either(call, DW_AT_call_origin, DW_AT_abstract_origin, &attribute) ||
        !dwarf_formref_die(&attribute, &callee))
        return;
    found->target_name = die_linkage_name(&callee) ?: die_name(&callee);
    SCOPED_ARRAY struct span_list spans = {0};
    die_add_spans(site->module, &callee, &spans);
    const struct function *function =
        spans.count ? module_function_at(site->module, FUNCTIONS_FROM_DEBUG, spans.items->start)
                    : NULL;
    found->target = function ? function->entry : 0;
}

bool module_call_site(struct module *module, uint64_t return_address, unsigned register_number,
                      struct call_site *site)
{
    const struct function *caller =
        module_function_at(module, FUNCTIONS_FROM_DEBUG, return_address - 1);
    if (!caller || !caller->has_dwarf)
        return false;
    struct site in_caller = {module, function_details(module, caller)->die,
                             .file_address = return_address - 1};
    Dwarf_Die call = find_call(&in_caller.function, return_address, 0);
    *site = (struct call_site){0};
    DIE_EACH_CHILD(parameter, &call)
        if (is_passed_in(&in_caller, &parameter, register_number))
            site->value =
                compile_either(&in_caller, &parameter, DW_AT_call_value, DW_AT_GNU_call_site_value);
    if (site->value.count)
        read_target(&in_caller, &call, site);
    return site->value.count;
}
