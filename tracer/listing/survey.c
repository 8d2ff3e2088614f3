#include "tracer/listing/survey.h"

#include "tracer/listing/dependencies.h"
#include "tracer/probes/loaded.h"
#include "tracer/process/procfs.h"

#include <elf.h>
#include <unistd.h>

/* As gdb does, it tries the current folder before PATH. To be freed; or NULL. */
static char *find_file(const char *name)
{
    if (strchr(name, '/') || access(name, F_OK) == 0)
        return string_copy(name);
    SCOPED_FREE char *folders = string_copy(getenv("PATH") ?: "/usr/bin:/bin");
    char *rest = NULL;
    for (char *folder = strtok_r(folders, ":", &rest); folder;
         folder = strtok_r(NULL, ":", &rest)) {
        char *path = string_format("%s/%s", folder, name);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

bool survey_open_file(struct survey *survey, struct planner *planner, const char *name,
                      struct error *error)
{
    SCOPED_FREE char *path = find_file(name);
    if (!path)
        return error_set(error, "%s is neither in the current folder nor on PATH", name);
    survey->program.is_named = true;
    return dependencies_open(planner, path, &survey->program, error);
}

bool survey_open_process(struct survey *survey, struct planner *planner, pid_t pid,
                         struct error *error)
{
    struct thread_status status;
    if (!procfs_status(pid, &status))
        return error_set(error, "there is no process %d", pid);
    SCOPED_MAPS struct maps maps = {0};
    if (!maps_read(&maps, pid, error))
        return false;

    SCOPED_ARRAY struct loaded_modules loaded = {0};
    struct sentences problems = {0};
    loaded_modules_add(&loaded, &maps, pid, planner, &problems);
    sentences_print_and_free(&problems);

    uint64_t entry = procfs_auxiliary(pid, AT_ENTRY);
    ARRAY_EACH(module, &loaded) {
        ARRAY_PUSH(&survey->program.modules, module->module);
        if (loaded_module_holds(module, entry))
            survey->program.executable = module->module;
    }
    survey->program.is_named = true;
    return survey->program.executable ||
           error_set(error, "process %d runs no x86-64 program that can be read", pid);
}

static bool uses_gs(const struct program *program, struct planner *planner)
{
    ARRAY_EACH(module, &program->modules) {
        if (selection_uses_gs(planner_select(planner, *module, program))) {
            notice("%s uses the GS register itself, so every probe would be an int3",
                   module_facts(*module)->name);
            return true;
        }
    }
    return false;
}

static void surveyed_module_deinit(struct surveyed_module *module)
{
    selection_release_plan(module->selection, module->plan);
    ARRAY_FREE(&module->outcomes);
}

void survey_plan(struct survey *survey, struct planner *planner, enum engine engine)
{
    struct plan_wishes wishes = {.is_traps_only =
                                     engine == ENGINE_TRAP || uses_gs(&survey->program, planner)};
    ARRAY_EACH(module, &survey->program.modules) {
        struct surveyed_module surveyed = {
            .module = *module,
            .selection = planner_select(planner, *module, &survey->program),
        };
        if (selection_has_calls(surveyed.selection))
            surveyed.plan = selection_plan(surveyed.selection, &wishes);
        selection_outcomes(surveyed.selection, surveyed.plan, &surveyed.outcomes);
        if (surveyed.outcomes.count)
            ARRAY_PUSH(&survey->modules, surveyed);
        else
            surveyed_module_deinit(&surveyed);
    }
}

void survey_deinit(struct survey *survey)
{
    ARRAY_EACH(module, &survey->modules)
        surveyed_module_deinit(module);
    ARRAY_FREE(&survey->modules);
    ARRAY_FREE(&survey->program.modules);
}

bool outcome_matches(const struct outcome *outcome, const struct pattern *pattern)
{
    const char *linkage_name =
        outcome->kind == TRACED_FUNCTION ? outcome->function->linkage_name : NULL;
    return outcome->kind != TRACED_LIBRARY_CALL &&
           pattern_matches(pattern, outcome_name(outcome), linkage_name,
                           module_facts(outcome->module)->path);
}
