/* Cut, damaged and newer traces, and outputs that are full or slow. */
#include "base/protobuf.h"
#include "tests/unit/trace/streams.h"
#include "tracer/trace/section.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

static struct buffer contents_of(int fd)
{
    struct buffer contents = {0};
    size_t size = lseek(fd, 0, SEEK_END);
    ARRAY_RESERVE(&contents, size + CHANGES_SLACK);
    contents.count = pread(fd, contents.items, size, 0);
    return contents;
}

static int file_of(struct bytes contents)
{
    int fd = memfd_create("trace", 0);
    assert_int_equal(write(fd, contents.data, contents.size), contents.size);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

TEST(a_cut_trace_gives_everything_before_the_cut_and_says_so)
{
    struct stream *stream = stream_create(1, 300000);
    SCOPED_FD int fd = stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_FILE});
    size_t size = lseek(fd, 0, SEEK_END);
    for (size_t cut = size - 1; cut >= sizeof(struct file_header); cut = cut * 3 / 4) {
        assert_int_equal(ftruncate(fd, cut), 0);
        SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
        size_t read = assert_reads_from(reader, stream, 0);
        assert_true(read + 80000 >= stream->events.count * cut / size);
        assert_contains(trace_reader_damage(reader), "cut short at byte");
        assert_false(trace_reader_is_corrupt(reader));

        const struct trace_outline *outline = trace_reader_outline(reader);
        assert_true(outline->totals.events <= read);
        if (outline->chunks.count) {
            trace_reader_seek(reader, outline->chunks.count - 1);
            assert_int_equal(
                assert_reads_from(reader, stream, ARRAY_LAST(&outline->chunks).before.events),
                read);
        }
    }
    stream_destroy(stream);
}

TEST(a_changed_byte_is_always_noticed)
{
    struct stream *stream = stream_create(2, 60);
    SCOPED_FD int fd = stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_FILE});
    SCOPED_ARRAY struct buffer contents = contents_of(fd);
    for (size_t at = sizeof(struct file_header); at < contents.count; at++) {
        contents.items[at] ^= 1 << at % 8;
        SCOPED_FD int changed = file_of(buffer_bytes(&contents));
        SCOPED_TRACE_READER struct trace_reader *reader = reader_of(changed);
        assert_reads_from(reader, stream, 0);
        assert_non_null(trace_reader_damage(reader));
        assert_true(trace_reader_is_corrupt(reader) ||
                    at >= contents.count - sizeof(struct end_section));
        contents.items[at] ^= 1 << at % 8;
    }
    stream_destroy(stream);
}

typedef void section_editor(struct packer *packer, enum section_kind kind, struct buffer *body,
                            uint64_t *seed);

/* An uncompressed copy of a trace, with each section edited and its checksum made right. */
static int rewrite(const struct buffer *contents, section_editor *edit, uint64_t seed)
{
    struct packer packer = {0};
    struct unpacker unpacker = {0};
    packer_add_file_header(&packer);
    for (size_t at = sizeof(struct file_header); at < contents->count;) {
        struct section_header header;
        memcpy(&header, contents->items + at, sizeof(header));
        SCOPED_ARRAY struct buffer body = {0};
        struct bytes unpacked;
        assert_true(
            unpacker_open(&unpacker, &header, contents->items + at + sizeof(header), &unpacked));
        ARRAY_APPEND(&body, unpacked.data, unpacked.size);
        edit(&packer, header.kind, &body, &seed);
        packer_add(&packer, header.kind, buffer_bytes(&body));
        at += sizeof(header) + header.stored_size;
    }
    int fd = file_of(buffer_bytes(&packer.out));
    packer_deinit(&packer);
    unpacker_deinit(&unpacker);
    return fd;
}

static void garble(struct packer *packer, enum section_kind kind, struct buffer *body,
                   uint64_t *seed)
{
    for (size_t count = random_below(seed, kind == SECTION_EVENTS ? 4 : 2); count && body->count;
         count--)
        body->items[random_below(seed, body->count)] = random_next(seed);
    if (!random_below(seed, 20))
        packer_add(packer, 1 + random_below(seed, SECTION_END), buffer_bytes(body));
}

static void assert_stream_is_sound(struct trace_reader *reader)
{
    int64_t open = 0;
    READER_EACH(event, reader) {
        const struct catalog *catalog = trace_reader_catalog(reader);
        open += (event->kind == EVENT_ENTER) - (event->kind == EVENT_EXIT);
        assert_true(open >= 0);
        if (has_function(event)) {
            assert_true(event->function < catalog->functions.count);
            assert_true(catalog_function(catalog, event->function)->module <
                        catalog->modules.count);
        }
    }
    assert_int_equal(open, 0);
}

TEST(nonsense_under_right_checksums_still_reads_as_nested_calls)
{
    struct stream *stream = stream_create(3, 200);
    SCOPED_FD int piped =
        stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_PIPE});
    SCOPED_FD int filed =
        stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_FILE});
    for (uint64_t seed = 0; seed < 2000; seed++) {
        SCOPED_ARRAY struct buffer contents = contents_of(seed % 2 ? piped : filed);
        SCOPED_FD int garbled = rewrite(&contents, garble, seed);
        SCOPED_TRACE_READER struct trace_reader *reader = reader_of(garbled);
        assert_stream_is_sound(reader);
        trace_reader_seek(reader, trace_outline_chunk_for_tail(trace_reader_outline(reader), 1));
        assert_stream_is_sound(reader);
    }
    stream_destroy(stream);
}

static void extend(struct packer *packer, enum section_kind kind, struct buffer *body,
                   uint64_t *seed)
{
    packer_add(packer, 1000, buffer_bytes(body));
    if (kind == SECTION_END)
        return;
    protobuf_add_string(body, 1000, "of a later release");
    protobuf_add_number(body, 15, random_next(seed));
}

TEST(unknown_sections_and_fields_are_passed_over)
{
    struct stream *stream = stream_create(4, 5000);
    SCOPED_FD int fd = stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_PIPE});
    SCOPED_ARRAY struct buffer contents = contents_of(fd);
    SCOPED_FD int extended = rewrite(&contents, extend, 0);
    SCOPED_TRACE_READER struct trace_reader *reader = reader_of(extended);
    assert_int_equal(assert_reads_from(reader, stream, 0), stream->events.count);
    assert_int_equal(trace_reader_outline(reader)->totals.calls, stream->calls);
    assert_null(trace_reader_damage(reader));
    stream_destroy(stream);
}

static void assert_refused(const char *contents, size_t size, const char *reason)
{
    struct error error;
    int fd = file_of((struct bytes){(const uint8_t *)contents, size});
    assert_null(trace_reader_from_fd(fd, "x", &error));
    assert_contains(error.message, reason);
}

TEST(what_is_no_trace_of_this_version_is_refused_with_the_reason)
{
    assert_refused("", 0, "x is empty");
    assert_refused("hello", 5, "not a calltap trace");
    assert_refused(TRACE_MAGIC, 8, "cut short");
    assert_refused(TRACE_MAGIC "\2\0\0\0\0\0\0\0", 16, "version 2");
}

TEST(a_file_that_cannot_grow_is_an_error_and_the_trace_so_far_reads)
{
    struct stream *stream = stream_create(5, 300000);
    SCOPED_FD int fd = memfd_create("trace", 0);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){2000000, before.rlim_max});

    struct error error;
    struct trace_writer *writer = trace_writer_create(
        &stream->catalog, &(struct trace_writer_options){.fd = fd, .name = "full.data"});
    stream_feed(stream, writer, 0, stream->events.count);
    bool has_finished = trace_writer_finish(writer, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(has_finished);
    assert_string_equal(error.message, "cannot write the trace to full.data: File too large");
    assert_false(trace_writer_tick(writer, &error));
    trace_writer_destroy(writer);

    SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
    assert_true(assert_reads_from(reader, stream, 0) > 10000);
    stream_destroy(stream);
}

TEST(a_closed_pipe_is_an_error_and_no_signal)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    struct error error;
    struct trace_writer *writer = trace_writer_create(
        &(struct catalog){0}, &(struct trace_writer_options){.mode = TRACE_TO_PIPE, .fd = ends[1]});
    assert_false(trace_writer_tick(writer, &error));
    assert_contains(error.message, "Broken pipe");
    trace_writer_destroy(writer);
    close(ends[1]);
}

struct ending {
    const struct stream *stream;
    struct trace_writer *writer;
    size_t first;
    bool has_finished;
};

static void *write_the_rest(void *argument)
{
    struct ending *ending = argument;
    struct error error;
    stream_feed(ending->stream, ending->writer, ending->first, ending->stream->events.count);
    ending->has_finished = trace_writer_finish(ending->writer, &error);
    return NULL;
}

TEST(a_pipe_that_nobody_reads_loses_counted_calls_and_the_rest_are_exact)
{
    struct stream *stream = stream_create(6, 400000);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct trace_writer_options options = {TRACE_TO_PIPE, ends[1], .drops_when_full = true};
    struct ending ending = {stream, trace_writer_create(&stream->catalog, &options), 200000, false};
    stream_feed(stream, ending.writer, 0, ending.first);
    pthread_t thread;
    pthread_create(&thread, NULL, write_the_rest, &ending);

    SCOPED_TRACE_READER struct trace_reader *reader = reader_of(ends[0]);
    size_t kept = 0, lost = 0, next[STREAM_STACKS] = {0};
    READER_EACH(event, reader) {
        lost += event->kind == EVENT_LOST ? event->number : 0;
        if (event->kind == EVENT_LOST)
            continue;
        kept++;
        while (!is_same_call(reader, event, &stream->events.items[next[event->stack]++]))
            assert_true(next[event->stack] < stream->events.count);
    }
    pthread_join(thread, NULL);
    assert_true(ending.has_finished);
    assert_true(lost > 100000);
    assert_int_equal(kept + lost, stream->events.count);
    assert_int_equal(trace_reader_outline(reader)->totals.lost_events, lost);
    trace_writer_destroy(ending.writer);
    close(ends[0]);
    close(ends[1]);
    stream_destroy(stream);
}

RUN_TESTS(cmocka_unit_test(a_cut_trace_gives_everything_before_the_cut_and_says_so),
          cmocka_unit_test(a_changed_byte_is_always_noticed),
          cmocka_unit_test(nonsense_under_right_checksums_still_reads_as_nested_calls),
          cmocka_unit_test(unknown_sections_and_fields_are_passed_over),
          cmocka_unit_test(what_is_no_trace_of_this_version_is_refused_with_the_reason),
          cmocka_unit_test(a_file_that_cannot_grow_is_an_error_and_the_trace_so_far_reads),
          cmocka_unit_test(a_closed_pipe_is_an_error_and_no_signal),
          cmocka_unit_test(a_pipe_that_nobody_reads_loses_counted_calls_and_the_rest_are_exact))
