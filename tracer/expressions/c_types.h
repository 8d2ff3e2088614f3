/* The types that C has without being told, and new ones made from others. */
#pragma once

#include "base/pool.h"
#include "base/prefix.h"
#include "symbols/types.h"

#include <string.h>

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

/*
 * Finds a member at any depth, by any of the names between the spaces of `names`. `kind` is what it
 * must be, or TYPE_UNKNOWN for anything. Its offset is from `type`.
 */
bool type_find_field(const struct type *type, const char *names, enum type_kind kind,
                     struct member *found);

/* The pointer in a unique_ptr, shared_ptr or weak_ptr. False for any other type. */
bool type_find_owned_pointer(const struct type *type, struct member *pointer);

/* Where a vector, slice, span or string of C++, Rust or Go keeps the address of its elements. */
bool type_find_elements(const struct type *type, struct member *start);
