/*
 * C declarations: prototypes, typedefs, structs, unions and enums, and the type names of casts.
 *
 * A word with `$` in front may begin a declaration or a parameter. It says how the value prints,
 * and is kept as the `alias` of that parameter's type, or of the function's result.
 */
#pragma once

#include "tracer/expressions/scanner.h"
#include "tracer/expressions/type_names.h"

struct declaration {
    const char *name;        /* NULL in a type name */
    const struct type *type; /* a function's parameters are its `members` */
    bool is_variadic;
};

struct declarations ARRAY_OF(struct declaration);

/* Whether the token can begin a type's name. */
bool type_name_begins(const struct scanner *scanner, struct type_names *names);

/* One declaration with no `;`, whose name may be left out: `const char *`, `int (int x)`. */
MUST_CHECK bool declaration_parse(struct scanner *scanner, struct type_names *names,
                                  struct declaration *declaration);

/* Reads to the end of the text. Types go into `names`, and functions are appended. */
MUST_CHECK bool declarations_parse(struct scanner *scanner, struct type_names *names,
                                   struct declarations *functions);
