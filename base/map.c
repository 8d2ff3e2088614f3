#include "base/map.h"

#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>

static void map_grow(struct map *map)
{
    struct map grown = {.count = map->count, .capacity = GREATER(2 * map->capacity, 16)};
    grown.entries = memory_allocate(grown.capacity, sizeof *grown.entries);
    MAP_EACH(entry, map)
        *map_entry_for(&grown, entry->key) = *entry;
    free(map->entries);
    *map = grown;
}

void map_put(struct map *map, uint64_t key, void *value)
{
    assert(value);
    if (2 * map->count >= map->capacity)
        map_grow(map);
    struct map_entry *entry = map_entry_for(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

void *map_remove(struct map *map, uint64_t key)
{
    void *removed = map_get(map, key);
    if (!removed)
        return NULL;
    size_t index = map_entry_for(map, key) - map->entries;
    map->entries[index].value = NULL;
    map->count--;

    /* The gap would hide the entries that had to pass over it, so those are placed again. */
    while (map->entries[index = (index + 1) & (map->capacity - 1)].value) {
        struct map_entry moved = map->entries[index];
        map->entries[index].value = NULL;
        *map_entry_for(map, moved.key) = moved;
    }
    return removed;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
    for (size_t index = entry ? entry - map->entries + 1 : 0; index < map->capacity; index++)
        if (map->entries[index].value)
            return &map->entries[index];
    return NULL;
}
