/*
 * A choice: which of a module's functions the rules pick, and which of those are left out as glue.
 *
 * It decodes no code but IFUNC resolvers, and reads a system library's debug file only if it must.
 */
#pragma once

#include "symbols/scopes.h"
#include "tracer/planning/glue.h"
#include "tracer/planning/state.h"

struct choice {
    enum function_source source;
    /* By entry. */
    struct targets functions;
    /* The resolvers whose implementations are among them. */
    struct addresses resolvers;
    struct scope_list inlined;
};

/* It is made once for each standing and set of rules. */
const struct choice *choice_for_module(struct planner *planner, struct module *module,
                                       struct standing standing);
void choice_destroy(struct choice *choice);

/* Whether a call to this address, which may be an IFUNC's, enters a chosen function. */
bool choice_covers(const struct choice *choice, uint64_t file_address);
