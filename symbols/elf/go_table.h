/* .gopclntab: the table of functions that Go's runtime needs, and so stripping leaves in place. */
#pragma once

#include "symbols/symbols.h"

struct symbol_list ARRAY_OF(struct symbol);

/* Reads the layouts of Go 1.18 and later. */
void go_table_add_functions(struct module *module, struct symbol_list *functions);
