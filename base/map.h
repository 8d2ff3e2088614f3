/*
 * The integer-keyed map. All zeros is an empty one; any key will do, and no value is NULL.
 *
 * To key by text, hash it and compare on a hit.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* The entry that holds `key`, or the free one where it would go. The map has a capacity. */
static inline struct map_entry *map_entry_for(const struct map *map, uint64_t key)
{
    size_t index = (key * 0x9e3779b97f4a7c15) >> (__builtin_clzl(map->capacity) + 1);
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? map_entry_for(map, key)->value : NULL;
}

void map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/* Frees the table, not the values, and leaves an empty map. */
void map_deinit(struct map *map);

/* The entry after `entry`, or the first one after NULL. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

/* In no order. The body must not put or remove. */
#define MAP_EACH(entry, map)                                                                       \
    for (struct map_entry * (entry) = map_next(map, NULL); (entry); (entry) = map_next(map, entry))
