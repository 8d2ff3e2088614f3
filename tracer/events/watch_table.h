/*
 * The watch table: where a PROBE_ESCAPE learns that the way back is watched already.
 *
 * This is the tracer's copy, one for each address space; all zeros is an empty one. The tracee has
 * the same bytes in private memory, so a fork copies both. A stub that finds too little there only
 * stops to ask, so the tracee's bytes may lag behind additions, but not behind removals.
 */
#pragma once

#include "base/memory.h"
#include "disasm/stubs/layout.h"

#include <stdbool.h>

struct watch_table {
    uint64_t *words;
    size_t count, capacity;
    /* The words that changed since `watch_table_take_changes`. */
    size_t first_changed, past_changed;
};

void watch_table_deinit(struct watch_table *table);
struct watch_table watch_table_copy(const struct watch_table *table);

/* An address can be an entry and a return address at once. */
void watch_table_add(struct watch_table *table, uint64_t address, enum watch_kind kind);

/* For code that is unmapped or no longer probed. Write the changes with all threads stopped. */
void watch_table_remove_range(struct watch_table *table, uint64_t start, uint64_t end);

bool watch_table_has_entry(const struct watch_table *table, uint64_t address);
/* WATCH_RETURN_SITE, WATCH_UNWATCHABLE or WATCH_NONE. */
enum watch_kind watch_table_find_return(const struct watch_table *table, uint64_t address);

/*
 * The bytes that the tracee needs for it: 0 at first, then whole pages. When that has grown, map a
 * new table, write the changes there and tell each ring. Running threads may still read the old
 * one.
 */
size_t watch_table_size(const struct watch_table *table);

/* What to write at `offset` in the tracee's table to bring it up to date. Threads may be running.
 */
struct bytes watch_table_take_changes(struct watch_table *table, size_t *offset);

/* For `ring_set_watch_table`, given the page at which the tracee's table starts. */
uint64_t watch_table_locator(const struct watch_table *table, uint64_t address);
