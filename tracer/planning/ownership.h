/* Which modules are the user's own code, and what part the others play. */
#pragma once

#include "symbols/module.h"

/* By its folder; and the C library, the loader and the sanitizers' run-times wherever they are. */
bool module_is_system_library(const struct module *module);

/* It holds a C library: it is one, or it is a static program. */
bool module_has_c_library(const struct module *module);

bool module_is_static_program(const struct module *module);
bool module_is_loader(const struct module *module);
bool module_is_vdso(const struct module *module);

/* More than its exports: its own table, or a debug file's. */
bool module_has_symbols(struct module *module);
