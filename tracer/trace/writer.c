/* When a block or a chunk ends, and when calls are left out. */
#include "tracer/trace/writer.h"

#include "base/monotonic.h"
#include "tracer/trace/encoder.h"
#include "tracer/trace/spool.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Sizes are before compression. A block and what is packed of it fit the second-level cache. */
    FILE_BLOCK_SIZE = 256 << 10,
    /* Packing in turn is one stretch of work, for which whoever shares our core has to wait. */
    IN_TURN_BLOCK_SIZE = 128 << 10,
    /* What waits for a pipe must still be printed after Ctrl-C. */
    PIPE_BLOCK_SIZE = 160 << 10,
    SMALLEST_BLOCK_SIZE = 1 << 10,
    SMALL_PIPE_BLOCK_SIZE = 32 << 10,
    SKIPPING_BLOCK_SIZE = 16 << 20,
    /* A chunk is at least a block, and so many times its snapshot, which keeps deep stacks cheap.
     */
    CHUNK_TO_SNAPSHOT = 16,
    /* A flight recorder lets go of no more than this fraction at once. */
    FEWEST_HELD_CHUNKS = 8,
    /* How many events are encoded between looks at the block's size. */
    SLICE_EVENTS = 128,
    /* So many events between two ticks have waited in rings: the recorder is falling behind. */
    BACKLOG_EVENTS = 32 << 10,
    /* So many are enough work for whoever shares our core to feel it. */
    FELT_EVENTS = 8 << 10,
    /* How many bytes are packed in a hurry after that. */
    HURRIED_SIZE = 4 << 20,
    FILE_DELAY_NS = 50 * 1000 * 1000,
    PIPE_DELAY_NS = 2 * 1000 * 1000,
};

struct trace_writer {
    struct sink sink;
    const struct catalog *catalog;
    struct trace_writer_options options;
    struct encoder *encoder;
    struct store store;
    struct spool *spool;
    size_t block_size;

    /* What the store has been sent. */
    uint64_t revision;
    struct definitions_cursor definitions;
    uint64_t submitted_ns, submitted_size;
    size_t chunk_filled;
    /* The start of a chunk, until it goes with the chunk's first block. */
    bool begins_chunk;
    struct trace_totals before;
    struct columns snapshot;
    bool is_skipping;

    /* There is no spool thread, so time spent compressing is time that the program may wait. */
    bool packs_in_turn;
    uint64_t events_at_tick, hurried_until_size;
};

/* A flight recorder stores the catalog only when it is saved. */
static void writer_add_catalog_news(struct trace_writer *writer, struct block *block)
{
    if (writer->options.mode == TRACE_TO_MEMORY)
        return;
    if (writer->revision != writer->catalog->revision)
        run_encode(&block->run, writer->catalog);
    writer->revision = writer->catalog->revision;

    for (struct buffer body = {0}; definitions_encode(
             &body, writer->catalog, encoder_functions(writer->encoder), &writer->definitions);
         body = (struct buffer){0})
        ARRAY_PUSH(&block->definitions, body);
}

static void writer_end_chunk_if_full(struct trace_writer *writer)
{
    size_t least = CHUNK_TO_SNAPSHOT * encoder_snapshot_size(writer->encoder);
    if (writer->options.mode == TRACE_TO_PIPE ||
        writer->chunk_filled < GREATER(writer->block_size, least))
        return;
    encoder_take_snapshot(writer->encoder, &writer->snapshot);
    writer->before = *encoder_totals(writer->encoder);
    writer->begins_chunk = true;
    writer->chunk_filled = 0;
}

static void writer_submit(struct trace_writer *writer)
{
    struct block *block = spool_next_block(writer->spool);
    encoder_take(writer->encoder, &block->events);
    writer_add_catalog_news(writer, block);
    block->begins_chunk = writer->begins_chunk;
    block->before = writer->before;
    block->snapshot = writer->snapshot;
    block->is_hurried = writer->submitted_size < writer->hurried_until_size;
    writer->begins_chunk = false;
    writer->snapshot = (struct columns){0};

    /* A pipe's blocks end with their events, so its reader can tell when it would have to wait. */
    if (writer->options.mode != TRACE_TO_PIPE)
        progress_encode(&block->progress, encoder_totals(writer->encoder), &writer->catalog->run);
    writer->chunk_filled += columns_size(&block->events);
    writer->submitted_size += columns_size(&block->events);
    spool_submit(writer->spool);
    writer->submitted_ns = monotonic_ns();
    writer_end_chunk_if_full(writer);
}

static void writer_resume_if_drained(struct trace_writer *writer)
{
    if (writer->is_skipping && spool_length(writer->spool) <= SPOOL_BLOCKS / 2) {
        encoder_resume(writer->encoder);
        writer->is_skipping = false;
    }
}

/*
 * While the output keeps up, blocks are small at first, so that a cut takes only a small part of
 * any trace. What cannot be skipped is little, but it too must wait for the output in the end.
 */
static size_t writer_block_limit(const struct trace_writer *writer)
{
    if (writer->is_skipping)
        return SKIPPING_BLOCK_SIZE;
    if (spool_length(writer->spool) > SPOOL_BLOCKS / 2)
        return writer->block_size;
    if (writer->options.mode == TRACE_TO_PIPE)
        return SMALL_PIPE_BLOCK_SIZE;
    return LESSER(writer->block_size, SMALLEST_BLOCK_SIZE + writer->submitted_size / 2);
}

/* A reader that has stalled must not keep the tracer from letting its program go. */
static bool writer_await_room(struct trace_writer *writer)
{
    const struct trace_writer_options *options = &writer->options;
    while (options->must_hurry && spool_length(writer->spool) == SPOOL_BLOCKS &&
           encoder_size(writer->encoder) < SKIPPING_BLOCK_SIZE) {
        if (options->must_hurry(options->context))
            return false;
        spool_wait_briefly(writer->spool);
    }
    return true;
}

static void writer_submit_if_full(struct trace_writer *writer)
{
    if (encoder_size(writer->encoder) < writer_block_limit(writer) || !writer_await_room(writer))
        return;
    writer_submit(writer);
    writer->is_skipping =
        writer->options.drops_when_full && spool_length(writer->spool) == SPOOL_BLOCKS;
}

static void writer_take(struct sink *sink, struct batch batch)
{
    struct trace_writer *writer = (struct trace_writer *)sink;
    while (batch.count && !spool_has_failed(writer->spool)) {
        struct batch slice = {batch.items, LESSER(batch.count, SLICE_EVENTS)};
        batch = (struct batch){batch.items + slice.count, batch.count - slice.count};

        writer_resume_if_drained(writer);
        (writer->is_skipping ? encoder_skip : encoder_add)(writer->encoder, slice);
        writer_submit_if_full(writer);
    }
}

static bool writer_take_walk(struct sink *sink, struct walk *walk)
{
    struct trace_writer *writer = (struct trace_writer *)sink;
    if (writer->is_skipping || spool_has_failed(writer->spool))
        return false;
    encoder_add_walk(writer->encoder, walk);
    writer_submit_if_full(writer);
    return true;
}

/*
 * The program and the recorder take a core each. Where there is no third, a thread would only
 * preempt them and carry every block between their caches. It is still needed to wait for a pipe.
 */
static bool should_pack_in_turn(const struct trace_writer_options *options)
{
    cpu_set_t cores;
    struct stat file;
    return options->mode == TRACE_TO_FILE && !options->drops_when_full &&
           fstat(options->fd, &file) == 0 && S_ISREG(file.st_mode) &&
           sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) <= 2;
}

struct trace_writer *trace_writer_create(const struct catalog *catalog,
                                         const struct trace_writer_options *options)
{
    struct trace_writer *writer = NEW(struct trace_writer);
    *writer = (struct trace_writer){
        .sink = {writer_take, writer_take_walk},
        .catalog = catalog,
        .options = *options,
        .encoder = encoder_create(),
        .revision = catalog->revision - 1,
        .begins_chunk = true,
        .packs_in_turn = should_pack_in_turn(options),
    };
    writer->options.name = string_copy(options->name ? options->name : "its file");
    switch (options->mode) {
    case TRACE_TO_FILE:
        writer->block_size = writer->packs_in_turn ? IN_TURN_BLOCK_SIZE : FILE_BLOCK_SIZE;
        store_init_file(&writer->store, options->fd, writer->options.name, PACKING_ZSTD);
        break;
    case TRACE_TO_PIPE:
        writer->block_size = PIPE_BLOCK_SIZE;
        store_init_file(&writer->store, options->fd, writer->options.name, PACKING_NONE);
        break;
    case TRACE_TO_MEMORY:
        writer->block_size = LESSER(FILE_BLOCK_SIZE, options->keep_bytes / FEWEST_HELD_CHUNKS + 1);
        store_init_memory(&writer->store, options->keep_bytes);
        break;
    }
    writer->spool = spool_create(&writer->store, !writer->packs_in_turn);
    return writer;
}

void trace_writer_destroy(struct trace_writer *writer)
{
    if (!writer)
        return;
    spool_destroy(writer->spool);
    store_deinit(&writer->store);
    encoder_destroy(writer->encoder);
    columns_deinit(&writer->snapshot);
    free((char *)writer->options.name);
    free(writer);
}

struct sink *trace_writer_sink(struct trace_writer *writer)
{
    return &writer->sink;
}

uint64_t trace_writer_calls(const struct trace_writer *writer)
{
    return encoder_totals(writer->encoder)->calls;
}

static bool store_report(const struct store *store, struct error *error)
{
    if (store->has_failed)
        *error = store->error;
    return !store->has_failed;
}

static void writer_hurry_if_behind(struct trace_writer *writer)
{
    uint64_t events = encoder_totals(writer->encoder)->events;
    /* A server may have clients on our core, and their latency counts for more than size. */
    uint64_t most = writer->catalog->run.attached ? FELT_EVENTS : BACKLOG_EVENTS;
    if (writer->packs_in_turn && events - writer->events_at_tick > most)
        writer->hurried_until_size = writer->submitted_size + HURRIED_SIZE;
    writer->events_at_tick = events;
}

bool trace_writer_tick(struct trace_writer *writer, struct error *error)
{
    if (spool_has_failed(writer->spool))
        return store_report(&writer->store, error);
    writer_resume_if_drained(writer);
    writer_hurry_if_behind(writer);

    enum trace_mode mode = writer->options.mode;
    bool has_news = encoder_size(writer->encoder) ||
                    (mode == TRACE_TO_FILE && writer->revision != writer->catalog->revision);
    if (has_news && mode != TRACE_TO_MEMORY && !spool_length(writer->spool) &&
        monotonic_ns() - writer->submitted_ns >=
            (mode == TRACE_TO_PIPE ? PIPE_DELAY_NS : FILE_DELAY_NS))
        writer_submit(writer);
    return true;
}

/* Afterwards the store has every event, and is ours to use. */
static struct trace_contents writer_settle(struct trace_writer *writer)
{
    encoder_resume(writer->encoder);
    if (encoder_size(writer->encoder) || writer->begins_chunk)
        writer_submit(writer);
    spool_wait_until_empty(writer->spool);
    return (struct trace_contents){writer->catalog, encoder_functions(writer->encoder),
                                   encoder_totals(writer->encoder)};
}

static bool writer_copy_to(struct trace_writer *writer, int fd, const char *name, uint64_t calls,
                           struct error *error)
{
    struct trace_contents contents = writer_settle(writer);
    struct store file;
    store_init_file(&file, fd, name, PACKING_ZSTD);
    store_copy_to(&writer->store, &file, calls, &contents);
    store_deinit(&file);
    return store_report(&file, error);
}

bool trace_writer_save(struct trace_writer *writer, int fd, const char *name, struct error *error)
{
    return writer_copy_to(writer, fd, name, UINT64_MAX, error);
}

struct trace_reader *trace_writer_read(struct trace_writer *writer, uint64_t calls,
                                       struct error *error)
{
    const char *name = "the recording in memory";
    int fd = memfd_create("calltap-history", MFD_CLOEXEC);
    if (fd < 0) {
        error_fill(error, ERROR_FAILURE, errno, "cannot read %s", name);
        return NULL;
    }
    if (!writer_copy_to(writer, fd, "memory", calls, error)) {
        close(fd);
        return NULL;
    }
    lseek(fd, 0, SEEK_SET);
    return trace_reader_from_fd(fd, name, error);
}

bool trace_writer_finish(struct trace_writer *writer, struct error *error)
{
    const struct trace_writer_options *options = &writer->options;
    if (options->mode == TRACE_TO_MEMORY)
        return options->fd < 0 || trace_writer_save(writer, options->fd, options->name, error);

    struct trace_contents contents = writer_settle(writer);
    store_finish(&writer->store, &contents);
    return store_report(&writer->store, error);
}
