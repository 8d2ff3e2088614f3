/*
 * The spool: a bounded queue of blocks, and the thread that packs them into a store.
 *
 * One thread fills blocks. It may use the store itself only after `spool_wait_until_empty`.
 */
#pragma once

#include "tracer/trace/store.h"

enum {
    SPOOL_BLOCKS = 8
};

/* The sections that are written together, in this order. Empty ones are left out. */
struct block {
    struct buffer run;
    ARRAY(struct buffer) definitions;
    bool begins_chunk;
    struct trace_totals before;
    struct columns snapshot, events;
    struct buffer progress;
    /* See `struct packer`. */
    bool is_hurried;
};

struct spool;

/* With no thread, whoever submits a block packs it. */
struct spool *spool_create(struct store *store, bool wants_thread);
/* Packs what is queued first. */
void spool_destroy(struct spool *spool);

/* Waits for room. The block is empty, though its `events` may have memory to reuse. */
struct block *spool_next_block(struct spool *spool);
void spool_submit(struct spool *spool);

/* These two take no lock. */
size_t spool_length(const struct spool *spool);
/* Once it is true, the store's error may be read. */
bool spool_has_failed(const struct spool *spool);

/* Waits for room, but for no more than a hundredth of a second. */
void spool_wait_briefly(struct spool *spool);
void spool_wait_until_empty(struct spool *spool);
