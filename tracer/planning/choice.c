#include "tracer/planning/choice.h"

#include "base/prefix.h"
#include "symbols/names.h"
#include "symbols/symbols.h"
#include "tracer/planning/ifunc.h"
#include "tracer/planning/name_list.h"
#include "tracer/planning/ownership.h"
#include "tracer/values/captures.h"

/* glibc's IFUNCs of these names lead straight into the vDSO; its other functions have wrappers. */
static const char *const vdso_names[] = {
    "time", "gettimeofday", "__vdso_time", "__vdso_gettimeofday", NULL,
};

/* What has been decided about one function. */
struct pick {
    bool is_chosen;
    struct ruling ruling;
    const char *left_out;
};

struct chooser {
    struct planner *planner;
    struct module *module;
    struct standing standing;
    struct rules rules;
    bool takes_all;
    struct glue glue;
    /* In step with the functions. */
    struct pick *picks;
    struct choice *choice;
};

static bool names_an_offset(const struct rule *rule)
{
    return strstr(rule->pattern.name, "+0x") != NULL;
}

enum interest {
    INTEREST_NONE,
    INTEREST_IN_FILE,
    INTEREST_IN_DEBUG,
};

/* libc's debug file takes 100 ms to read, and has nothing to add to a built-in prototype. */
static enum interest interest_of(const struct chooser *chooser, const struct rule *rule)
{
    const struct pattern *pattern = &rule->pattern;
    if (!rule_selects(rule))
        return INTEREST_NONE;
    if (chooser->standing.is_own || pattern_has_wildcard(pattern))
        return INTEREST_IN_DEBUG;
    if (module_has_function_named(chooser->module, pattern->name))
        return !chooser->planner->options->needs_lines &&
                       captures_has_prototype(chooser->planner->captures, pattern->name)
                   ? INTEREST_IN_FILE
                   : INTEREST_IN_DEBUG;
    const char *name = module_facts(chooser->module)->name;
    bool is_own_offset = names_an_offset(rule) && starts_with(pattern->name, name);
    return pattern->module || is_own_offset ? INTEREST_IN_DEBUG : INTEREST_NONE;
}

static bool is_unnamed(const struct function *function)
{
    return !function->linkage_name && !function->has_dwarf;
}

static struct pick *pick_of(const struct chooser *chooser, const struct function *function)
{
    return &chooser->picks[function - chooser->glue.functions.items];
}

static void pick_functions(struct chooser *chooser)
{
    bool judges_unnamed = chooser->standing.takes_unnamed;
    ARRAY_EACH(rule, &chooser->rules)
        judges_unnamed |= names_an_offset(*rule);
    bool is_vdso = module_is_vdso(chooser->module);

    ARRAY_EACH(function, &chooser->glue.functions) {
        if (function->is_fragment || (is_unnamed(function) && (!judges_unnamed || is_vdso)) ||
            (is_vdso && !name_list_has(vdso_names, function_name(chooser->module, function))))
            continue;
        struct pick *pick = pick_of(chooser, function);
        pick->ruling = rules_judge_function(&chooser->rules, chooser->module, function);
        pick->is_chosen = ruling_selects(pick->ruling, chooser->takes_all);
        if (is_unnamed(function) && !chooser->standing.takes_unnamed)
            pick->is_chosen &= pick->ruling.rule && names_an_offset(pick->ruling.rule);
    }
}

/* The ruling on the best of a resolver's IFUNC names, with that name even if no rule matches. */
static struct ruling judge_ifunc(const struct chooser *chooser, const struct function *resolver)
{
    struct ruling best = {0};
    int best_merit = -1;
    for (size_t i = 0; i <= resolver->aliases.count; i++) {
        const char *name = i ? resolver->aliases.items[i - 1] : resolver->linkage_name;
        /* A name that only the debug file has may be the resolver's own, or the IFUNC's. */
        struct symbol symbol;
        bool is_known = name && module_find_symbol(chooser->module, name, &symbol);
        if (!name || (is_known && symbol.kind != SYMBOL_IFUNC))
            continue;
        struct ruling ruling = rules_judge_name(&chooser->rules, name);
        int merit = 8 * ruling_is_by_name(ruling) + 4 * (ruling.rule != NULL) + 2 * is_known +
                    (name[0] != '_');
        if (merit > best_merit) {
            best = (struct ruling){ruling.rule, name};
            best_merit = merit;
        }
    }
    return best;
}

/* `__strlen_evex` says less than `strlen`, which has a built-in prototype too. */
static bool has_telling_name(const struct chooser *chooser, const struct function *function)
{
    if (module_is_static_program(chooser->module))
        return function->has_dwarf;
    return !is_unnamed(function) && !module_has_c_library(chooser->module);
}

static void pick_implementation(struct chooser *chooser, const struct function *function,
                                struct ruling ruling)
{
    struct pick *pick = pick_of(chooser, function);
    if (ruling_is_by_name(pick->ruling) || !ruling_selects(pick->ruling, true))
        return;
    bool keeps_own_name =
        pick->is_chosen && has_telling_name(chooser, function) && !ruling_is_by_name(ruling);
    pick->is_chosen = ruling_selects(ruling, true);
    if (!keeps_own_name)
        pick->ruling = ruling;
}

static void pick_ifunc(struct chooser *chooser, const struct function *resolver)
{
    struct ruling ruling = judge_ifunc(chooser, resolver);
    if (!ruling.rule && !chooser->takes_all)
        return;

    SCOPED_ARRAY struct function_list implementations = {0};
    ifunc_find_implementations(chooser->module, chooser->choice->source, resolver,
                               &implementations);
    ARRAY_EACH(implementation, &implementations)
        pick_implementation(chooser, *implementation, ruling);

    bool is_selected = ruling_selects(ruling, true);
    if (is_selected && implementations.count)
        ARRAY_PUSH(&chooser->choice->resolvers, resolver->entry);
    if (ruling.rule)
        *pick_of(chooser, resolver) = (struct pick){
            .is_chosen = is_selected && !implementations.count,
            .ruling = ruling,
            .left_out = "it is an IFUNC whose resolver does not show what it can return",
        };
}

static const char *reason_to_leave_out(const struct chooser *chooser,
                                       const struct function *function, const struct pick *pick)
{
    if (pick->left_out)
        return pick->left_out;
    enum glue_kind kind = glue_of_function(&chooser->glue, function);
    const struct rule *rule = pick->ruling.rule;
    bool is_meant =
        ruling_is_by_name(pick->ruling) || (rule && glue_is_aimed_at(kind, rule->pattern.name));
    return is_meant && !glue_is_untouchable(kind) ? NULL : glue_reason(kind);
}

static const char *selected_name(struct chooser *chooser, const struct function *function)
{
    const char *name = pick_of(chooser, function->parent ?: function)->ruling.linkage_name;
    if (!name)
        return NULL;
    SCOPED_TEXT struct text source = {0};
    name_add_source(&source, name);
    return pool_copy_string(&chooser->planner->pool, text_string(&source), source.length);
}

static void add_targets(struct chooser *chooser)
{
    ARRAY_EACH(function, &chooser->glue.functions) {
        const struct pick *pick = pick_of(chooser, function);
        if (pick->is_chosen)
            ARRAY_PUSH(&chooser->choice->functions,
                       (struct target){
                           .file_address = function->entry,
                           .kind = TRACED_FUNCTION,
                           .function = function,
                           .name = selected_name(chooser, function),
                           .left_out = reason_to_leave_out(chooser, function, pick),
                       });
    }
}

static void add_inlined_by_name(struct chooser *chooser, struct rule *rule)
{
    SCOPED_ARRAY struct scope_list found = {0};
    module_find_inlined(chooser->module, rule->pattern.name, &found);
    rule->matches += found.count;
    ARRAY_EACH(scope, &found)
        if (ruling_selects(rules_judge_name(&chooser->rules, (*scope)->name), true))
            ARRAY_PUSH(&chooser->choice->inlined, *scope);
}

static void add_inlined_in(struct chooser *chooser, const struct function *function)
{
    SCOPED_ARRAY struct scope_list found = {0};
    function_inlined_scopes(chooser->module, function, &found);
    if (found.count && glue_of_function(&chooser->glue, function) != GLUE_NONE)
        return;
    ARRAY_EACH(scope, &found)
        if (ruling_selects(rules_judge_name(&chooser->rules, (*scope)->name), chooser->takes_all))
            ARRAY_PUSH(&chooser->choice->inlined, *scope);
}

static void add_inlined(struct chooser *chooser)
{
    if (chooser->planner->options->marks_inlined) {
        ARRAY_EACH(function, &chooser->glue.functions)
            if (function->has_dwarf)
                add_inlined_in(chooser, function);
        return;
    }
    ARRAY_EACH(rule, &chooser->rules)
        if (rule_selects(*rule) && !pattern_has_wildcard(&(*rule)->pattern))
            add_inlined_by_name(chooser, *rule);
}

static void choose(struct chooser *chooser)
{
    enum interest interest = chooser->takes_all ? INTEREST_IN_DEBUG : INTEREST_NONE;
    ARRAY_EACH(rule, &chooser->rules) {
        enum interest of_rule = interest_of(chooser, *rule);
        interest = GREATER(interest, of_rule);
    }
    if (interest == INTEREST_NONE)
        return;

    bool reads_debug = interest == INTEREST_IN_DEBUG;
    chooser->choice->source = reads_debug ? FUNCTIONS_FROM_DEBUG : FUNCTIONS_FROM_FILE;
    chooser->glue = glue_of_module(chooser->module, chooser->choice->source);
    SCOPED_FREE struct pick *picks = memory_allocate(chooser->glue.functions.count, sizeof *picks);
    chooser->picks = picks;

    pick_functions(chooser);
    ARRAY_EACH(function, &chooser->glue.functions)
        if (function->is_resolver)
            pick_ifunc(chooser, function);
    add_targets(chooser);
    if (reads_debug)
        add_inlined(chooser);
    chooser->picks = NULL;
}

const struct choice *choice_for_module(struct planner *planner, struct module *module,
                                       struct standing standing)
{
    struct module_record *record = planner_record(planner, module);
    uint64_t key = planner_standing_key(planner, standing);
    struct choice *choice = map_get(&record->choices, key);
    if (choice)
        return choice;

    struct chooser chooser = {
        .planner = planner,
        .module = module,
        .standing = standing,
        .takes_all = standing.is_own && planner->selects_all,
        .choice = NEW(struct choice),
    };
    rules_for_module(&planner->rules, module, standing.is_own, &chooser.rules);
    choose(&chooser);
    ARRAY_FREE(&chooser.rules);
    record->has_read_debug |= chooser.choice->source == FUNCTIONS_FROM_DEBUG;
    map_put(&record->choices, key, chooser.choice);
    return chooser.choice;
}

void choice_destroy(struct choice *choice)
{
    ARRAY_FREE(&choice->functions);
    ARRAY_FREE(&choice->resolvers);
    ARRAY_FREE(&choice->inlined);
    free(choice);
}

bool choice_covers(const struct choice *choice, uint64_t file_address)
{
    size_t rank = ARRAY_RANK(&choice->resolvers, file_address);
    if (rank && choice->resolvers.items[rank - 1] == file_address)
        return true;
    rank = ARRAY_RANK(&choice->functions, file_address);
    return rank && choice->functions.items[rank - 1].file_address == file_address &&
           !choice->functions.items[rank - 1].left_out;
}
