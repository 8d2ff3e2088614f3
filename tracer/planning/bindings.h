/*
 * Bindings: which modules a selection took its imports to be defined in.
 *
 * They are all that a selection assumes about the rest of a program. So it is not made again when a
 * plug-in is loaded, nor for another program that uses the module in the same way. All zeros is a
 * set that assumes nothing.
 */
#pragma once

#include "base/map.h"
#include "tracer/planning/planner.h"

struct bindings {
    /* The modules that define an import, each once. */
    struct modules providers;
    /* The imports that no own module defines, and the modules known not to change that. */
    struct strings foreign_names;
    struct map harmless;
};

struct provider {
    /* NULL if no module that is loaded defines it. */
    struct module *module;
    uint64_t file_address;
    bool is_own;
};

/* Looks an import up, and from then on assumes the answer. `name` is kept. */
struct provider bindings_find(struct bindings *bindings, struct planner *planner,
                              const struct program *program, const char *name);

bool bindings_hold(struct bindings *bindings, struct planner *planner,
                   const struct program *program);

void bindings_deinit(struct bindings *bindings);
