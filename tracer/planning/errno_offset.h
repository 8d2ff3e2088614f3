/* Where errno is, read from `__errno_location` or from its symbol: nothing runs in the process. */
#pragma once

#include "symbols/module.h"
#include "symbols/recipe.h"

/*
 * The offset of errno from the FS base, which is the same in every thread. `machine` reads the
 * process's memory and has the module's bias; no register is read. False if the module is not a C
 * library or a static program, or if the loader has not relocated it yet.
 */
bool errno_offset_find(struct module *module, const struct machine *machine, int64_t *offset);
