/*
 * Finding debug files: by build ID, by .gnu_debuglink, inside the file, and from debuginfod.
 *
 * A file is used only once its build ID or checksum shows that it belongs to the module.
 */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/module.h"

/* Fills `module->debug_file` or `module->mini_debug_file` if it can. Only the first call works. */
void module_seek_debug_file(struct module *module);

/* The module's own file or its debug file, whichever has the DWARF; or NULL. */
struct elf_file *module_dwarf_file(struct module *module);

/* Opens the file of shared DWARF that dwz has named in `link`, a .gnu_debugaltlink section. */
bool module_open_shared_file(struct module *module, struct bytes link, struct elf_file *shared);
