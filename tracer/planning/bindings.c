#include "tracer/planning/bindings.h"

#include "symbols/symbols.h"
#include "tracer/planning/ownership.h"
#include "tracer/planning/state.h"

static bool modules_include(const struct modules *modules, const struct module *wanted)
{
    ARRAY_EACH(module, modules)
        if (*module == wanted)
            return true;
    return false;
}

struct provider bindings_find(struct bindings *bindings, struct planner *planner,
                              const struct program *program, const char *name)
{
    /* An own module wins wherever it is in the order, which is not always known. */
    struct provider found = {0};
    ARRAY_EACH(module, &program->modules) {
        struct symbol symbol;
        if (!module_find_export(*module, name, &symbol) || module_is_vdso(*module))
            continue;
        bool is_own = planner_standing(planner, *module, program).is_own;
        if (!found.module || (is_own && !found.is_own))
            found = (struct provider){*module, symbol.file_address, is_own};
    }
    if (found.module && !modules_include(&bindings->providers, found.module))
        ARRAY_PUSH(&bindings->providers, found.module);
    if (!found.is_own)
        ARRAY_PUSH(&bindings->foreign_names, name);
    return found;
}

static bool defines_any(struct module *module, const struct strings *names)
{
    struct symbol symbol;
    ARRAY_EACH(name, names)
        if (module_find_export(module, *name, &symbol))
            return true;
    return false;
}

bool bindings_hold(struct bindings *bindings, struct planner *planner,
                   const struct program *program)
{
    ARRAY_EACH(provider, &bindings->providers)
        if (!modules_include(&program->modules, *provider))
            return false;
    if (!bindings->foreign_names.count)
        return true;

    ARRAY_EACH(module, &program->modules) {
        if (map_get(&bindings->harmless, (uintptr_t)*module))
            continue;
        if (planner_standing(planner, *module, program).is_own && !module_is_vdso(*module) &&
            defines_any(*module, &bindings->foreign_names))
            return false;
        map_put(&bindings->harmless, (uintptr_t)*module, *module);
    }
    return true;
}

void bindings_deinit(struct bindings *bindings)
{
    ARRAY_FREE(&bindings->providers);
    ARRAY_FREE(&bindings->foreign_names);
    map_deinit(&bindings->harmless);
}
