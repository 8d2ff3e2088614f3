#include "base/pool.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 16,
    SMALLEST_BLOCK = 1 << 10,
    LARGEST_BLOCK = 1 << 18,
};

struct pool_block {
    struct pool_block *older;
    size_t size;
    _Alignas(ALIGNMENT) char memory[];
};

void *pool_allocate(struct pool *pool, size_t size)
{
    size = ROUND_UP(size, ALIGNMENT);
    if (!pool->newest || size > pool->left) {
        size_t usual = pool->newest ? 2 * pool->newest->size : SMALLEST_BLOCK;
        size_t block_size = GREATER(size, LESSER(usual, LARGEST_BLOCK));
        struct pool_block *block = memory_allocate(1, sizeof *block + block_size);
        block->older = pool->newest;
        block->size = block_size;
        *pool = (struct pool){block, block->memory, block_size};
    }
    pool->left -= size;
    pool->next += size;
    return pool->next - size;
}

void *pool_copy(struct pool *pool, const void *memory, size_t size)
{
    void *copy = pool_allocate(pool, size);
    return size ? memcpy(copy, memory, size) : copy;
}

char *pool_copy_string(struct pool *pool, const char *string, size_t length)
{
    return memcpy(pool_allocate(pool, length + 1), string, length);
}

void pool_deinit(struct pool *pool)
{
    while (pool->newest) {
        struct pool_block *block = pool->newest;
        pool->newest = block->older;
        free(block);
    }
    *pool = (struct pool){0};
}
