/*
 * IFUNCs: which functions a resolver can return, read from its code.
 *
 * Probing all of them needs no code to run in the process, and is right on any processor.
 */
#pragma once

#include "symbols/functions.h"

/* Appends them, perhaps more than once. It finds none where the resolver reads a table. */
void ifunc_find_implementations(struct module *module, enum function_source source,
                                const struct function *resolver, struct function_list *found);
