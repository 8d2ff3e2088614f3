/* Random streams of events that obey event.h, and the means to write and read them. */
#pragma once

#include "tests/unit/unit.h"
#include "tracer/trace/reader.h"
#include "tracer/trace/writer.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    STREAM_THREADS = 3,
    /* Those past the threads' own are coroutines. */
    STREAM_STACKS = 5,
    STREAM_FUNCTIONS = 5000,
};

struct events ARRAY_OF(struct event);

struct stream {
    struct catalog catalog;
    struct events events;
    uint64_t seed, time_ns, calls;
    struct events open[STREAM_STACKS];
    uint8_t noise[UINT16_MAX + 256];
};

static inline void stream_add(struct stream *stream, struct event event)
{
    struct events *open = &stream->open[event.stack];
    stream->time_ns += random_below(&stream->seed, 1 << random_below(&stream->seed, 18));
    event.time_ns = stream->time_ns;
    event.pid = 100;
    event.tid = 100 + event.thread;
    event.flags |= event.stack < STREAM_THREADS ? 0 : EVENT_ON_COROUTINE;
    event.payload = stream->noise + random_below(&stream->seed, 256);
    if (event.kind == EVENT_EXIT) {
        const struct event *enter = &open->items[--open->count];
        event.function = enter->function;
        event.stopped_ns = LESSER(event.stopped_ns, event.time_ns - enter->time_ns);
        event.duration_ns = event.time_ns - enter->time_ns - event.stopped_ns;
    }
    event.depth = open->count;
    if (event.kind == EVENT_ENTER)
        ARRAY_PUSH(open, event);
    stream->calls += event.kind == EVENT_ENTER && !(event.flags & EVENT_INHERITED);
    ARRAY_PUSH(&stream->events, event);
}

static inline void stream_add_random(struct stream *stream, struct event event)
{
    uint64_t *seed = &stream->seed;
    size_t depth = stream->open[event.stack].count;
    uint64_t oddity = random_below(seed, 100);
    event.payload_size = random_below(seed, 20000) ? random_below(seed, 20) : UINT16_MAX;
    if (oddity == 0) {
        event.kind = EVENT_SIGNAL;
        event.number = random_below(seed, 64);
    } else if (random_below(seed, 30) < depth && depth > 2) {
        event.kind = EVENT_EXIT;
        event.how = oddity == 1 ? HOW_UNWOUND : HOW_RETURN;
        event.stopped_ns = oddity == 2 ? random_below(seed, 500) : 0;
    } else {
        event.kind = oddity == 1 ? EVENT_INLINE : EVENT_ENTER;
        event.flags = oddity == 2 ? EVENT_INHERITED : 0;
        event.function = random_below(seed, 1 + random_below(seed, STREAM_FUNCTIONS));
    }
    stream_add(stream, event);
}

static inline void stream_fill_catalog(struct catalog *catalog)
{
    catalog_add_module(catalog, "/opt/program", "abcd", NULL);
    for (int index = 0; index < STREAM_FUNCTIONS; index++) {
        SCOPED_FREE char *name = string_format("f%d", index);
        catalog_add_function(catalog, &(struct traced_function){.name = name, .line = index});
    }
}

static inline struct stream *stream_create(uint64_t seed, size_t count)
{
    struct stream *stream = NEW(struct stream);
    stream->seed = seed;
    stream_fill_catalog(&stream->catalog);
    for (size_t index = 0; index < sizeof(stream->noise); index++)
        stream->noise[index] = random_next(&stream->seed);

    for (uint32_t thread = 0; thread < STREAM_THREADS; thread++)
        stream_add(stream, (struct event){.kind = EVENT_THREAD, .stack = thread, .thread = thread});
    while (stream->events.count < count) {
        uint32_t stack = random_below(&stream->seed, STREAM_STACKS);
        struct event context = {
            .stack = stack,
            .thread = stack < STREAM_THREADS ? stack : random_below(&stream->seed, STREAM_THREADS),
            .image = stream->events.count / 1000,
        };
        for (size_t run = random_below(&stream->seed, 100); run; run--)
            stream_add_random(stream, context);
    }
    for (uint32_t stack = STREAM_STACKS; stack--;) {
        struct event event = {.stack = stack, .thread = stack % STREAM_THREADS, .kind = EVENT_EXIT};
        while (stream->open[stack].count)
            stream_add(stream, event);
        event.kind = EVENT_END;
        if (stack < STREAM_THREADS)
            stream_add(stream, event);
    }
    return stream;
}

static inline void stream_destroy(struct stream *stream)
{
    catalog_deinit(&stream->catalog);
    ARRAY_FREE(&stream->events);
    for (size_t stack = 0; stack < STREAM_STACKS; stack++)
        ARRAY_FREE(&stream->open[stack]);
    free(stream);
}

static inline void stream_feed(const struct stream *stream, struct trace_writer *writer,
                               size_t first, size_t end)
{
    struct sink *sink = trace_writer_sink(writer);
    sink->take(sink, (struct batch){stream->events.items + first, end - first});
}

/* Returns a memfd that holds the trace. */
static inline int stream_write(const struct stream *stream, struct trace_writer_options options)
{
    struct error error;
    options.fd = memfd_create("trace", 0);
    struct trace_writer *writer = trace_writer_create(&stream->catalog, &options);
    stream_feed(stream, writer, 0, stream->events.count);
    assert_true(trace_writer_finish(writer, &error));
    trace_writer_destroy(writer);
    return options.fd;
}

static inline struct trace_reader *reader_of(int fd)
{
    struct error error;
    lseek(fd, 0, SEEK_SET);
    struct trace_reader *reader = trace_reader_from_fd(dup(fd), "the trace", &error);
    assert_non_null(reader);
    return reader;
}

#define READER_EACH(event, reader)                                                                 \
    for (struct batch batch; (batch = trace_reader_next(reader)).count;)                           \
        ARRAY_EACH(event, &batch)

static inline bool has_function(const struct event *event)
{
    return event->kind <= EVENT_INLINE;
}

/* All but who ran it, and the flags that say where reading began. */
static inline bool is_same_call(const struct trace_reader *reader, const struct event *read,
                                const struct event *written)
{
    return read->kind == written->kind && read->time_ns == written->time_ns &&
           read->number == written->number && read->stopped_ns == written->stopped_ns &&
           read->depth == written->depth && read->how == written->how &&
           read->stack == written->stack && read->payload_size == written->payload_size &&
           (!read->payload_size || !memcmp(read->payload, written->payload, read->payload_size)) &&
           (!has_function(read) ||
            catalog_function(trace_reader_catalog(reader), read->function)->line ==
                written->function);
}

static inline bool is_same_event(const struct trace_reader *reader, const struct event *read,
                                 const struct event *written)
{
    return is_same_call(reader, read, written) && read->flags == written->flags &&
           read->thread == written->thread && read->image == written->image &&
           read->pid == written->pid && read->tid == written->tid;
}

/* Checks that what is read are the stream's events from `first` on, then only unfinished exits. */
static inline size_t assert_reads_from(struct trace_reader *reader, const struct stream *stream,
                                       size_t first)
{
    struct events open[STREAM_STACKS] = {0};
    for (size_t index = 0; index < first; index++) {
        const struct event *event = &stream->events.items[index];
        if (event->kind == EVENT_ENTER)
            ARRAY_PUSH(&open[event->stack], *event);
        open[event->stack].count -= event->kind == EVENT_EXIT;
    }

    size_t next = first, depths[STREAM_STACKS] = {0};
    READER_EACH(event, reader) {
        depths[event->stack] -= event->kind == EVENT_EXIT;
        if (has_function(event))
            assert_int_equal(event->depth, depths[event->stack]);
        depths[event->stack] += event->kind == EVENT_ENTER;

        if (event->flags & EVENT_EARLIER)
            assert_true(event->kind == EVENT_THREAD ||
                        (event->depth < open[event->stack].count &&
                         is_same_call(reader, event, &open[event->stack].items[event->depth])));
        else if (event->how != HOW_UNFINISHED)
            assert_true(next < stream->events.count &&
                        is_same_event(reader, event, &stream->events.items[next++]));
    }
    for (size_t stack = 0; stack < STREAM_STACKS; stack++) {
        assert_int_equal(depths[stack], 0);
        ARRAY_FREE(&open[stack]);
    }
    return next;
}
