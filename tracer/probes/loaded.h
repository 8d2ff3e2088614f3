/*
 * The modules that a live process has loaded, found from its mappings.
 *
 * That works for any loader, and for files that no path leads to any more.
 */
#pragma once

#include "tracer/planning/planner.h"
#include "tracer/process/maps.h"

struct loaded_module {
    /* Of all its segments, in whole pages. */
    uint64_t start, end;
    uint64_t bias;
    uint64_t inode;
    struct module *module;
};

/* By address. */
struct loaded_modules ARRAY_OF(struct loaded_module);

/* Adds the modules in `maps` that `loaded` lacks. What cannot be opened is added to `problems`. */
void loaded_modules_add(struct loaded_modules *loaded, const struct maps *maps, pid_t tid,
                        struct planner *planner, struct sentences *problems);

/* Whether the module is still where it was, though its code may have been copied into new pages. */
bool loaded_module_is_mapped(const struct loaded_module *module, const struct maps *maps);

static inline bool loaded_module_holds(const struct loaded_module *module, uint64_t address)
{
    return address >= module->start && address < module->end;
}
