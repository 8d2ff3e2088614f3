/* The names of types. One that is declared here hides the module's, which hides C's own. */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "symbols/types.h"

struct type_names {
    struct map declared;
    struct module *module; /* or NULL */
    uint64_t near;
    /* With no program at hand, any name may be a type's. */
    bool accepts_any;
};

void type_names_deinit(struct type_names *names);

/* `tag` is TYPE_UNKNOWN for a typedef, whose names are apart from those of structs and enums. */
void type_names_declare(struct type_names *names, enum type_kind tag, const char *name,
                        const struct type *type, struct pool *pool);
/* NULL if there is none. */
const struct type *type_names_find(struct type_names *names, enum type_kind tag, const char *name,
                                   struct pool *pool);
