/* Searches of a module's raw code, for the few instructions that no symbol points out. */
#pragma once

#include "symbols/module.h"

/* Appends each address in the module's code at which these bytes are. */
void module_find_code(struct module *module, struct bytes wanted, struct addresses *found);

/* Whether the code sets the GS base, by `wrgsbase` or by arch_prctl. */
bool module_sets_gs(struct module *module);
