/*
 * The prototypes that DWARF does not give: those of --proto, and the built-in ones.
 *
 * Both are C declarations, read by one parser and placed by the System V convention.
 */
#pragma once

#include "base/error.h"
#include "symbols/prototype.h"

struct prototypes;

/* Each text is some declarations, or `@FILE`. Returns NULL after filling `error`. */
struct prototypes *prototypes_create(const struct strings *texts, struct error *error);
void prototypes_destroy(struct prototypes *prototypes);

bool prototypes_has_declared(const struct prototypes *prototypes);

/* Each is NULL if there is none of that name. */
const struct prototype *prototypes_declared(struct prototypes *prototypes, const char *name);
const struct prototype *prototypes_built_in(struct prototypes *prototypes, const char *name);

/* Only of those typed on the command line: a file may well declare a whole library. */
void prototypes_warn_of_unused(const struct prototypes *prototypes);

/* Parses every built-in prototype, and says what is wrong with the first bad one. */
MUST_CHECK bool prototypes_check_built_in(struct prototypes *prototypes, size_t *count,
                                          struct error *error);
