#include "tracer/trace/spool.h"

#include "base/monotonic.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

struct spool {
    struct store *store;
    struct block blocks[SPOOL_BLOCKS];
    /* They change under the lock. */
    atomic_size_t submitted, packed;
    atomic_bool has_failed;
    bool is_closing;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    /* Past a limit on processes there is none, even if one was wanted. */
    bool has_thread;
    pthread_t thread;
};

/* With no thread nothing queues, and one block's memory stays in the cache. */
static struct block *spool_block(struct spool *spool, size_t number)
{
    return &spool->blocks[spool->has_thread ? number % SPOOL_BLOCKS : 0];
}

static void pack_and_free(struct packer *packer, enum section_kind kind, struct buffer *body)
{
    if (body->count)
        packer_add(packer, kind, buffer_bytes(body));
    ARRAY_FREE(body);
}

static void spool_pack_next(struct spool *spool)
{
    struct store *store = spool->store;
    struct packer *packer = &store->packer;
    struct block *block = spool_block(spool, spool->packed);
    packer->is_hurried = block->is_hurried || spool_length(spool) > SPOOL_BLOCKS / 2;

    pack_and_free(packer, SECTION_RUN, &block->run);
    ARRAY_EACH(body, &block->definitions)
        pack_and_free(packer, SECTION_DEFINITIONS, body);
    if (block->begins_chunk) {
        store_begin_chunk(store, &block->before);
        packer_add_columns(packer, SECTION_SNAPSHOT, &block->snapshot);
    }
    if (columns_size(&block->events))
        packer_add_columns(packer, SECTION_EVENTS, &block->events);
    pack_and_free(packer, SECTION_PROGRESS, &block->progress);
    store_flush(store);

    ARRAY_FREE(&block->definitions);
    columns_deinit(&block->snapshot);
    *block = (struct block){.events = block->events};
    spool->has_failed = store->has_failed;
}

static void *spool_run(void *argument)
{
    struct spool *spool = argument;
    pthread_mutex_lock(&spool->lock);
    while (spool_length(spool) || !spool->is_closing) {
        if (!spool_length(spool)) {
            pthread_cond_wait(&spool->changed, &spool->lock);
            continue;
        }
        pthread_mutex_unlock(&spool->lock);
        spool_pack_next(spool);
        pthread_mutex_lock(&spool->lock);
        spool->packed++;
        pthread_cond_signal(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

struct spool *spool_create(struct store *store, bool wants_thread)
{
    struct spool *spool = NEW(struct spool);
    spool->store = store;
    spool->has_failed = store->has_failed;
    pthread_mutex_init(&spool->lock, NULL);
    pthread_cond_init(&spool->changed, NULL);

    /* The thread inherits the mask, and must take none of the event loop's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    spool->has_thread = wants_thread && pthread_create(&spool->thread, NULL, spool_run, spool) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return spool;
}

void spool_destroy(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->is_closing = true;
    pthread_cond_signal(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    if (spool->has_thread)
        pthread_join(spool->thread, NULL);

    pthread_cond_destroy(&spool->changed);
    pthread_mutex_destroy(&spool->lock);
    for (size_t index = 0; index < SPOOL_BLOCKS; index++)
        columns_deinit(&spool->blocks[index].events);
    free(spool);
}

static void spool_wait_for_length(struct spool *spool, size_t length)
{
    pthread_mutex_lock(&spool->lock);
    while (spool_length(spool) > length)
        pthread_cond_wait(&spool->changed, &spool->lock);
    pthread_mutex_unlock(&spool->lock);
}

void spool_wait_briefly(struct spool *spool)
{
    struct timespec deadline = ns_timespec(monotonic_ns() + NS_PER_SECOND / 100);
    pthread_mutex_lock(&spool->lock);
    if (spool_length(spool) == SPOOL_BLOCKS)
        pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC, &deadline);
    pthread_mutex_unlock(&spool->lock);
}

struct block *spool_next_block(struct spool *spool)
{
    spool_wait_for_length(spool, SPOOL_BLOCKS - 1);
    return spool_block(spool, spool->submitted);
}

void spool_submit(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->submitted++;
    pthread_mutex_unlock(&spool->lock);
    pthread_cond_signal(&spool->changed);
    if (!spool->has_thread) {
        spool_pack_next(spool);
        spool->packed++;
    }
}

size_t spool_length(const struct spool *spool)
{
    return spool->submitted - spool->packed;
}

bool spool_has_failed(const struct spool *spool)
{
    return spool->has_failed;
}

void spool_wait_until_empty(struct spool *spool)
{
    spool_wait_for_length(spool, 0);
}
