#include "tracer/expressions/type_names.h"

#include "base/hash.h"
#include "tracer/expressions/c_types.h"

struct declared_type {
    const char *name;
    const struct type *type;
};

static uint64_t name_key(enum type_kind tag, const char *name)
{
    return hash_bytes(name, strlen(name)) + tag;
}

void type_names_declare(struct type_names *names, enum type_kind tag, const char *name,
                        const struct type *type, struct pool *pool)
{
    struct declared_type declared = {name, type};
    map_put(&names->declared, name_key(tag, name), pool_copy(pool, &declared, sizeof declared));
}

const struct type *type_names_find(struct type_names *names, enum type_kind tag, const char *name,
                                   struct pool *pool)
{
    const struct declared_type *declared = map_get(&names->declared, name_key(tag, name));
    if (declared && strcmp(declared->name, name) == 0)
        return declared->type;
    const struct type *type =
        names->module ? module_find_type(names->module, tag, name, names->near) : NULL;
    return type || tag != TYPE_UNKNOWN ? type : c_type_named(name, pool);
}

void type_names_deinit(struct type_names *names)
{
    map_deinit(&names->declared);
}
