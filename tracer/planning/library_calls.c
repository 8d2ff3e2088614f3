#include "tracer/planning/library_calls.h"

static bool takes_any(const struct proposal *proposal)
{
    return proposal->standing.is_own && !proposal->planner->options->no_library_calls;
}

/* A pattern's module is the library's; but `-U '*@caller'` leaves a caller wholly alone. */
static bool bears_on(const struct proposal *proposal, const struct rule *rule,
                     struct module *library)
{
    const struct pattern *pattern = &rule->pattern;
    if (!rule_selects(rule) && strcmp(pattern->name, "*") == 0 &&
        pattern_matches_module(pattern, module_facts(proposal->module)->path))
        return true;
    return library ? pattern_matches_module(pattern, module_facts(library)->path)
                   : !pattern->module;
}

static bool is_selected(const struct proposal *proposal, const char *name, struct module *library)
{
    SCOPED_ARRAY struct rules rules = {0};
    ARRAY_EACH(rule, &proposal->planner->rules)
        if (bears_on(proposal, *rule, library))
            ARRAY_PUSH(&rules, *rule);
    struct ruling ruling = rules_judge_name(&rules, name);
    return takes_any(proposal) && ruling_selects(ruling, proposal->planner->selects_all) &&
           (!glue_is_import(name) || ruling_is_by_name(ruling));
}

static struct callee *add_callee(struct library_calls *calls, uint64_t address, const char *name)
{
    struct callee *callee = POOL_NEW(&calls->pool, struct callee);
    callee->linkage_name = name;
    map_put(&calls->callees, address, callee);
    return callee;
}

const struct callee *library_calls_to_import(struct library_calls *calls,
                                             const struct import *import)
{
    struct callee *callee = map_get(&calls->callees, import->slot);
    if (callee)
        return callee;
    callee = add_callee(calls, import->slot, import->name);
    if (import->resolver || !import->name) {
        callee->may_be_probed = true;
        return callee;
    }

    struct proposal *proposal = calls->proposal;
    struct provider provider = bindings_find(&proposal->selection->bindings, proposal->planner,
                                             proposal->program, import->name);
    if (provider.module) {
        const struct choice *choice = choice_for_module(
            proposal->planner, provider.module,
            planner_standing(proposal->planner, provider.module, proposal->program));
        callee->may_be_probed = choice_covers(choice, provider.file_address);
    }
    callee->is_own = provider.is_own;
    if (provider.module == proposal->module) {
        const struct function *function =
            module_function_at(provider.module, proposal->choice->source, provider.file_address);
        callee->function = function && !function->is_resolver ? function : NULL;
    }
    if (!provider.is_own && !callee->may_be_probed &&
        is_selected(proposal, import->name, provider.module))
        callee->registration = registry_library_call(proposal->planner, proposal->record,
                                                     import->slot, import->name, provider.module);
    return callee;
}

const struct callee *library_calls_to_function(struct library_calls *calls,
                                               const struct function *function)
{
    struct callee *callee = map_get(&calls->callees, function->entry);
    if (callee)
        return callee;
    callee = add_callee(calls, function->entry, function->linkage_name);
    callee->function = function;

    struct proposal *proposal = calls->proposal;
    if (calls->glue.module && glue_of_function(&calls->glue, function) == GLUE_LIBRARY) {
        callee->linkage_name = glue_library_name(function);
        if (is_selected(proposal, callee->linkage_name, proposal->module))
            callee->registration = registry_library_call(
                proposal->planner, proposal->record, function->entry, callee->linkage_name, NULL);
    }
    return callee;
}

bool library_calls_are_wanted(struct library_calls *calls)
{
    struct proposal *proposal = calls->proposal;
    if (!takes_any(proposal) || proposal->planner->selects_all)
        return takes_any(proposal);

    struct imports imports = module_imports(proposal->module);
    SCOPED_ARRAY struct rules selecting = {0};
    ARRAY_EACH(rule, &proposal->planner->rules)
        if (rule_selects(*rule) && !(*rule)->pattern.module)
            ARRAY_PUSH(&selecting, *rule);
    ARRAY_EACH(import, &imports)
        if (import->name && rules_any_matches_name(&selecting, import->name) &&
            library_calls_to_import(calls, import)->registration)
            return true;
    return false;
}

void library_calls_deinit(struct library_calls *calls)
{
    map_deinit(&calls->callees);
    pool_deinit(&calls->pool);
}
