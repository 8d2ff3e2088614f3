#include "tracer/trace/store.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum {
    /* See `outline_thin`. */
    INDEX_DENSITY = 8
};

static bool write_all(int fd, struct bytes bytes)
{
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written >= 0) {
            bytes.data += written;
            bytes.size -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

/* A closed pipe and a limit on file size also raise signals, which would kill the tracer. */
static void store_write(struct store *store, struct bytes bytes)
{
    if (store->has_failed)
        return;
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    if (!write_all(store->fd, bytes)) {
        error_fill(&store->error, ERROR_FAILURE, errno, "cannot write the trace to %s",
                   store->name);
        store->has_failed = true;
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    store->offset += bytes.size;
}

void store_init_file(struct store *store, int fd, const char *name, enum section_packing packing)
{
    *store = (struct store){.fd = fd, .name = name};
    packer_init(&store->packer, packing);
    packer_add_file_header(&store->packer);
    store_flush(store);
}

void store_init_memory(struct store *store, uint64_t limit)
{
    *store = (struct store){.fd = -1, .held_limit = limit};
    packer_init(&store->packer, PACKING_ZSTD);
}

void store_deinit(struct store *store)
{
    packer_deinit(&store->packer);
    ARRAY_FREE(&store->outline.chunks);
    ARRAY_EACH(chunk, &store->held)
        ARRAY_FREE(chunk);
    ARRAY_FREE(&store->held);
}

static uint64_t store_position(const struct store *store)
{
    return store->offset + store->packer.out.count;
}

/*
 * Keeps the first chunk, and others ever more sparsely away from the end. An index then grows only
 * with the logarithm of the trace, and reading the last N bytes takes an eighth more at most.
 */
static void outline_thin(struct trace_outline *outline, uint64_t end)
{
    struct trace_chunk *chunks = outline->chunks.items;
    size_t kept = 0;
    for (size_t index = 0; index < outline->chunks.count; index++) {
        if (kept && index + 1 < outline->chunks.count) {
            uint64_t next = chunks[index + 1].offset;
            if (next - chunks[kept - 1].offset <= (GREATER(end, next) - next) / INDEX_DENSITY)
                continue;
        }
        chunks[kept++] = chunks[index];
    }
    outline->chunks.count = kept;
}

void store_begin_chunk(struct store *store, const struct trace_totals *before)
{
    trace_outline_add(&store->outline, (struct trace_chunk){store_position(store), *before});
    if (store->fd < 0)
        ARRAY_PUSH(&store->held, (struct buffer){0});
}

/* The newest chunk may have only just begun, so the one before it stays whatever its size. */
static void store_hold(struct store *store, struct bytes bytes)
{
    struct buffer *chunk = &ARRAY_LAST(&store->held);
    chunk->capacity = chunk->count + bytes.size;
    chunk->items = memory_resize(chunk->items, chunk->capacity, 1);
    ARRAY_APPEND(chunk, bytes.data, bytes.size);
    store->offset += bytes.size;
    store->held_size += bytes.size;

    while (store->held_size > store->held_limit && store->held.count > 2) {
        store->held_size -= store->held.items[0].count;
        ARRAY_FREE(&store->held.items[0]);
        ARRAY_REMOVE(&store->held, 0);
        ARRAY_REMOVE(&store->outline.chunks, 0);
    }
}

void store_flush(struct store *store)
{
    struct bytes packed = buffer_bytes(&store->packer.out);
    if (packed.size && store->fd >= 0)
        store_write(store, packed);
    else if (packed.size)
        store_hold(store, packed);
    store->packer.out.count = 0;
}

/* Returns where it begins. */
static uint64_t store_add_catalog(struct store *store, const struct trace_contents *contents)
{
    uint64_t offset = store_position(store);
    SCOPED_ARRAY struct buffer body = {0};
    run_encode(&body, contents->catalog);
    packer_add(&store->packer, SECTION_RUN, buffer_bytes(&body));

    struct definitions_cursor cursor = {0};
    for (body.count = 0; definitions_encode(&body, contents->catalog, contents->functions, &cursor);
         body.count = 0) {
        packer_add(&store->packer, SECTION_DEFINITIONS, buffer_bytes(&body));
        store_flush(store);
    }
    return offset;
}

static void store_add_progress(struct store *store, const struct trace_totals *totals,
                               const struct run_facts *run)
{
    SCOPED_ARRAY struct buffer body = {0};
    progress_encode(&body, totals, run);
    packer_add(&store->packer, SECTION_PROGRESS, buffer_bytes(&body));
}

/* Returns where it begins. */
static uint64_t store_add_index(struct store *store, const struct run_facts *run,
                                struct index_links links)
{
    uint64_t offset = store_position(store);
    SCOPED_ARRAY struct buffer body = {0};
    index_encode(&body, &store->outline, run, links);
    packer_add(&store->packer, SECTION_INDEX, buffer_bytes(&body));
    return offset;
}

static void store_add_end(struct store *store, const struct trace_contents *contents,
                          uint64_t catalog_offset)
{
    const struct run_facts *run = &contents->catalog->run;
    store_add_progress(store, contents->totals, run);
    store->outline.totals = *contents->totals;
    uint64_t index_offset = store_add_index(store, run, (struct index_links){catalog_offset, 0});

    size_t count = store->outline.chunks.count;
    outline_thin(&store->outline, catalog_offset);
    if (store->outline.chunks.count < count)
        index_offset =
            store_add_index(store, run, (struct index_links){catalog_offset, index_offset});
    packer_add(&store->packer, SECTION_END,
               (struct bytes){(const uint8_t *)&index_offset, sizeof(index_offset)});
    store_flush(store);
}

void store_finish(struct store *store, const struct trace_contents *contents)
{
    store_add_end(store, contents, store_add_catalog(store, contents));
}

void store_copy_to(struct store *store, struct store *file, uint64_t calls,
                   const struct trace_contents *contents)
{
    uint64_t catalog_offset = store_add_catalog(file, contents);
    store->outline.totals = *contents->totals;
    size_t first = trace_outline_chunk_for_tail(&store->outline, calls);
    for (size_t index = first; index < store->held.count; index++) {
        const struct trace_totals *before = &store->outline.chunks.items[index].before;
        if (index == first)
            store_add_progress(file, before, &(struct run_facts){0});
        store_begin_chunk(file, before);
        store_flush(file);
        store_write(file, buffer_bytes(&store->held.items[index]));
    }
    store_add_end(file, contents, catalog_offset);
}
