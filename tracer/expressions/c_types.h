/* The types that C has without being told, and new ones made from others. */
#pragma once

#include "base/pool.h"
#include "symbols/types.h"

extern const struct type C_VOID, C_BOOL, C_CHAR, C_INT, C_UNSIGNED, C_LONG, C_UNSIGNED_LONG;
extern const struct type C_FLOAT, C_DOUBLE, C_STRING, C_VOID_POINTER;

/* Its fields may be changed. */
struct type *type_copy(const struct type *type, struct pool *pool);
const struct type *type_pointer_to(const struct type *target, struct pool *pool);
const struct type *type_array_of(const struct type *element, uint64_t count, struct pool *pool);

/* By its plainest spelling, such as `unsigned long` or `size_t`; or NULL. */
const struct type *c_type_named(const char *name, struct pool *pool);

/* Finds a member by name, also in base classes and anonymous members. Its offset is from `type`. */
bool type_find_member(const struct type *type, const char *name, struct member *found);
