/* A pool: many small objects that are freed together. All zeros is an empty one. */
#pragma once

#include <stddef.h>

struct pool {
    struct pool_block *newest;
    char *next;
    size_t left;
};

/* Zeroed, and aligned for anything up to 16 bytes. */
__attribute__((returns_nonnull)) void *pool_allocate(struct pool *pool, size_t size);
__attribute__((returns_nonnull)) void *pool_copy(struct pool *pool, const void *memory,
                                                 size_t size);
/* Copies `length` characters and ends them with a NUL. */
__attribute__((returns_nonnull)) char *pool_copy_string(struct pool *pool, const char *string,
                                                        size_t length);
void pool_deinit(struct pool *pool);

#define POOL_NEW(pool, type) ((type *)pool_allocate(pool, sizeof(type)))
