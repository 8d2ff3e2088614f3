/* `find_watched` in disasm/stubs/helpers.S reads what this writes. */
#include "tracer/events/watch_table.h"

#include <stdlib.h>
#include <sys/user.h>

/* The shift that leaves as many of a hash's top bits as an index has. */
static unsigned index_shift(const struct watch_table *table)
{
    return (unsigned)__builtin_clzl(table->capacity) + 1;
}

static uint64_t word_of(uint64_t address, enum watch_kind kind)
{
    return address << WATCH_KIND_BITS | kind;
}

/* The index of the word that differs from `word` in its lowest bit at most, or of a free one. */
static size_t index_for(const struct watch_table *table, uint64_t word)
{
    size_t index = (word >> 1) * WATCH_MULTIPLIER >> index_shift(table);
    while (table->words[index] && table->words[index] >> 1 != word >> 1)
        index = (index + 1) & (table->capacity - 1);
    return index;
}

static uint64_t find(const struct watch_table *table, uint64_t word)
{
    return table->count ? table->words[index_for(table, word)] : 0;
}

/* Builds the table again, without the addresses from `start` up to `end`. */
static void rebuild(struct watch_table *table, size_t capacity, uint64_t start, uint64_t end)
{
    struct watch_table old = *table;
    *table = (struct watch_table){
        .words = memory_allocate(capacity, sizeof(uint64_t)),
        .capacity = capacity,
        .past_changed = capacity,
    };
    for (size_t index = 0; index < old.capacity; index++) {
        uint64_t word = old.words[index];
        uint64_t address = word >> WATCH_KIND_BITS;
        if (word && (address < start || address >= end)) {
            table->words[index_for(table, word)] = word;
            table->count++;
        }
    }
    free(old.words);
}

void watch_table_deinit(struct watch_table *table)
{
    free(table->words);
    *table = (struct watch_table){0};
}

struct watch_table watch_table_copy(const struct watch_table *table)
{
    struct watch_table copy = *table;
    if (table->words)
        copy.words = memory_copy(table->words, watch_table_size(table));
    return copy;
}

void watch_table_add(struct watch_table *table, uint64_t address, enum watch_kind kind)
{
    if (2 * (table->count + 1) > table->capacity)
        rebuild(table, GREATER(2 * table->capacity, PAGE_SIZE / sizeof(uint64_t)), 0, 0);

    size_t index = index_for(table, word_of(address, kind));
    table->count += table->words[index] == 0;
    table->words[index] = word_of(address, kind);
    table->first_changed = table->past_changed ? LESSER(table->first_changed, index) : index;
    table->past_changed = GREATER(table->past_changed, index + 1);
}

void watch_table_remove_range(struct watch_table *table, uint64_t start, uint64_t end)
{
    if (table->count)
        rebuild(table, table->capacity, start, end);
}

bool watch_table_has_entry(const struct watch_table *table, uint64_t address)
{
    return find(table, word_of(address, WATCH_ENTRY)) != 0;
}

enum watch_kind watch_table_find_return(const struct watch_table *table, uint64_t address)
{
    return find(table, word_of(address, WATCH_RETURN_SITE)) % (1 << WATCH_KIND_BITS);
}

size_t watch_table_size(const struct watch_table *table)
{
    return table->capacity * sizeof(uint64_t);
}

struct bytes watch_table_take_changes(struct watch_table *table, size_t *offset)
{
    *offset = table->first_changed * sizeof(uint64_t);
    size_t size = table->past_changed * sizeof(uint64_t) - *offset;
    table->first_changed = table->past_changed = 0;
    return (struct bytes){size ? (const uint8_t *)table->words + *offset : NULL, size};
}

uint64_t watch_table_locator(const struct watch_table *table, uint64_t address)
{
    return table->capacity ? address | index_shift(table) : 0;
}
