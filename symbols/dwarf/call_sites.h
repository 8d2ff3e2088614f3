/* Parameters that gcc has removed from a clone, and that only its callers' DWARF still knows. */
#pragma once

#include "symbols/dwarf/expression.h"

/* Whether the parameter's location at the site is DW_OP_GNU_parameter_ref. */
bool parameter_is_known_to_callers(const struct site *site, Dwarf_Die *parameter);

/*
 * A location for the function's entry that picks, by the return address, what that caller would
 * have passed. It fails, with no fault, for any other caller. Empty if no caller says.
 */
struct location parameter_locate_by_callers(struct module *module, Dwarf_Die *parameter,
                                            uint64_t size,
                                            const struct addresses *return_addresses);
