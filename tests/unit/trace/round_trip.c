/* What is written is what is read: whole, from any chunk, and from memory. */
#include "tests/unit/trace/streams.h"

#include <sys/stat.h>

TEST(every_event_reads_back_the_same_from_a_file_and_a_pipes_format)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct stream *stream = stream_create(seed, 1 + seed * seed * 5000);
        enum trace_mode mode = seed % 2 ? TRACE_TO_FILE : TRACE_TO_PIPE;
        SCOPED_FD int fd = stream_write(stream, (struct trace_writer_options){.mode = mode});
        SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
        assert_int_equal(assert_reads_from(reader, stream, 0), stream->events.count);
        assert_null(trace_reader_damage(reader));
        stream_destroy(stream);
    }
}

TEST(reading_from_any_chunk_gives_the_open_frames_and_then_the_rest)
{
    struct stream *stream = stream_create(1, 300000);
    SCOPED_FD int fd = stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_FILE});
    SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
    const struct trace_outline *outline = trace_reader_outline(reader);
    assert_int_equal(outline->totals.calls, stream->calls);
    assert_int_equal(outline->totals.threads, STREAM_THREADS);
    assert_int_equal(outline->totals.processes, 1);
    assert_int_equal(outline->totals.end_ns, stream->time_ns);
    assert_true(outline->chunks.count > 2);

    for (size_t chunk = outline->chunks.count; chunk--;) {
        const struct trace_totals *before = &outline->chunks.items[chunk].before;
        assert_int_equal(trace_outline_chunk_for_tail(outline, stream->calls - before->calls),
                         chunk);
        trace_reader_seek(reader, chunk);
        assert_int_equal(assert_reads_from(reader, stream, before->events), stream->events.count);
    }
    stream_destroy(stream);
}

TEST(a_summary_lists_few_chunks_and_is_near_to_any_tail)
{
    struct stream *stream = stream_create(1, 1500000);
    SCOPED_FD int fd = stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_FILE});
    SCOPED_TRACE_READER struct trace_reader *whole = reader_of(fd);
    const struct trace_outline *outline = trace_reader_outline(whole);
    SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
    const struct trace_outline *summary = trace_reader_summary(reader);
    assert_int_equal(summary->totals.calls, stream->calls);
    assert_true(summary->chunks.count < outline->chunks.count * 2 / 3);

    uint64_t size = trace_reader_size(reader);
    ARRAY_EACH(chunk, &outline->chunks) {
        size_t near = trace_outline_chunk_for_tail(summary, stream->calls - chunk->before.calls);
        assert_in_range(size - summary->chunks.items[near].offset, size - chunk->offset,
                        (size - chunk->offset) * 9 / 8);
    }
    size_t middle = summary->chunks.count / 2;
    trace_reader_seek(reader, middle);
    assert_int_equal(assert_reads_from(reader, stream, summary->chunks.items[middle].before.events),
                     stream->events.count);
    assert_int_equal(trace_reader_outline(reader)->chunks.count, outline->chunks.count);
    stream_destroy(stream);
}

TEST(events_that_come_late_keep_their_times)
{
    struct stream *stream = stream_create(2, 5000);
    ARRAY_EACH(event, &stream->events)
        event->time_ns += event->stack * 1000000;
    SCOPED_FD int fd = stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_FILE});
    SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
    assert_int_equal(assert_reads_from(reader, stream, 0), stream->events.count);
    stream_destroy(stream);
}

TEST(the_flight_recorder_keeps_the_newest_events_within_its_size)
{
    enum {
        KEPT = 1 << 20,
        ROOM_FOR_THE_CATALOG = 64 << 10
    };
    struct stream *stream = stream_create(3, 300000);
    SCOPED_FD int fd = stream_write(
        stream, (struct trace_writer_options){.mode = TRACE_TO_MEMORY, .keep_bytes = KEPT});
    assert_in_range(lseek(fd, 0, SEEK_END), KEPT / 2, KEPT + ROOM_FOR_THE_CATALOG);

    SCOPED_TRACE_READER struct trace_reader *outlined = reader_of(fd);
    const struct trace_outline *outline = trace_reader_outline(outlined);
    uint64_t first = outline->chunks.items[0].before.events;
    assert_true(first > 0);
    assert_int_equal(outline->totals.calls, stream->calls);

    SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
    assert_int_equal(assert_reads_from(reader, stream, first), stream->events.count);
    assert_null(trace_reader_damage(reader));
    stream_destroy(stream);
}

TEST(the_flight_recorder_can_be_read_while_it_goes_on)
{
    struct error error;
    struct stream *stream = stream_create(4, 60000);
    struct trace_writer_options options = {.mode = TRACE_TO_MEMORY, .fd = -1, .keep_bytes = 200000};
    struct trace_writer *writer = trace_writer_create(&stream->catalog, &options);
    for (size_t end = 0; end + 7000 < stream->events.count; end += 7000) {
        stream_feed(stream, writer, end, end + 7000);
        SCOPED_TRACE_READER struct trace_reader *reader = trace_writer_read(writer, 50, &error);
        const struct trace_outline *outline = trace_reader_outline(reader);
        const struct trace_totals *before = &outline->chunks.items[0].before;
        assert_true(outline->totals.calls - before->calls >= 50);
        assert_int_equal(assert_reads_from(reader, stream, before->events), end + 7000);
    }
    assert_true(trace_writer_finish(writer, &error));
    trace_writer_destroy(writer);
    stream_destroy(stream);
}

static void describe_run(struct catalog *catalog)
{
    catalog_add_string(catalog, &catalog->run.command, "program");
    catalog_add_string(catalog, &catalog->run.command, "");
    catalog_note(catalog, "no %s", "symbols");
    catalog_note(catalog, "no symbols");
    catalog_tally(catalog, 0, TALLY_JUMP, "fast", NULL);
    for (int count = 0; count < 20; count++)
        catalog_tally(catalog, 0, TALLY_TRAP, "slow", "too short");
    catalog_name_address(catalog, 7, 0x1000, "callback");
    catalog->run.ending = RUN_EXITED;
    catalog->run.trap_events = 12;
}

TEST(the_facts_of_the_run_are_in_the_trace)
{
    struct stream *stream = stream_create(5, 100);
    describe_run(&stream->catalog);
    SCOPED_FD int fd = stream_write(stream, (struct trace_writer_options){.mode = TRACE_TO_FILE});
    SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
    trace_reader_outline(reader);

    const struct catalog *catalog = trace_reader_catalog(reader);
    assert_int_equal(catalog->run.command.count, 2);
    assert_int_equal(catalog->run.notes.count, 1);
    assert_string_equal(catalog->run.notes.items[0], "no symbols");
    assert_int_equal(catalog->run.ending, RUN_EXITED);
    assert_int_equal(catalog->run.trap_events, 12);
    assert_string_equal(catalog_address_name(catalog, 7, 0x1000), "callback");
    assert_null(catalog_address_name(catalog, 8, 0x1000));

    const struct traced_module *module = catalog->modules.items[0];
    assert_string_equal(module->name, "program");
    assert_int_equal(module->functions[TALLY_JUMP], 1);
    assert_int_equal(module->functions[TALLY_TRAP], 20);
    assert_int_equal(module->reasons.count, 1);
    assert_int_equal(module->reasons.items[0].count, 20);
    assert_string_equal(module->reasons.items[0].names.items[0], "slow");
    stream_destroy(stream);
}

RUN_TESTS(cmocka_unit_test(every_event_reads_back_the_same_from_a_file_and_a_pipes_format),
          cmocka_unit_test(reading_from_any_chunk_gives_the_open_frames_and_then_the_rest),
          cmocka_unit_test(a_summary_lists_few_chunks_and_is_near_to_any_tail),
          cmocka_unit_test(events_that_come_late_keep_their_times),
          cmocka_unit_test(the_flight_recorder_keeps_the_newest_events_within_its_size),
          cmocka_unit_test(the_flight_recorder_can_be_read_while_it_goes_on),
          cmocka_unit_test(the_facts_of_the_run_are_in_the_trace))
