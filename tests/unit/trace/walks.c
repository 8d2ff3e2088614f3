/* A writer that takes walks stores what the recorder's general path gives as events. */
#include "tests/unit/trace/streams.h"
#include "tracer/events/raw_event.h"
#include "tracer/stacks/recorder.h"
#include "tracer/values/description.h"

enum {
    FUNCTIONS = 700,
    THREADS = 2,
    OUTERMOST = 0x900000,
    /* Each function has an event for each of these. */
    ROLES = ROLE_RETURN_SITE + 1,
};

struct call {
    uint32_t function;
    uint64_t position;
};

enum manner {
    MANNER_VARIED,
    /* Most records have no payload, and follow closely. */
    MANNER_BARE,
    /* One large result ends hundreds of tail calls, and so counts for far more than its record. */
    MANNER_CHAINED,
    MANNER_COUNT,
};

/* One recording of the calls that a seed gives. */
struct scene {
    struct sink sink;
    struct stream *stream;
    struct pool payloads;
    enum manner manner;
    uint64_t seed, ticks;
    ARRAY(struct call) stacks[THREADS];
};

static void scene_take(struct sink *sink, struct batch batch)
{
    struct scene *scene = (struct scene *)sink;
    ARRAY_EACH(event, &batch) {
        ARRAY_PUSH(&scene->stream->events, *event);
        ARRAY_LAST(&scene->stream->events).payload =
            pool_copy(&scene->payloads, event->payload, event->payload_size);
        scene->stream->calls += event->kind == EVENT_ENTER;
    }
}

/* Functions have no result, or one of three sizes, so a chain of tail calls has to adapt it. */
static void scene_init(struct scene *scene, uint64_t seed)
{
    *scene = (struct scene){.sink.take = scene_take,
                            .stream = NEW(struct stream),
                            .manner = seed % MANNER_COUNT,
                            .seed = seed};
    struct catalog *catalog = &scene->stream->catalog;
    catalog_add_module(catalog, "/opt/program", NULL, NULL);
    for (uint32_t index = 0; index < FUNCTIONS; index++) {
        struct __attribute__((packed)) {
            struct description_head head;
            struct result_register result;
        } description = {{.flags = DESCRIPTION_HAS_RESULT, .register_count = 1},
                         {.size = 1 << index % 4}};
        struct traced_function function = {
            .name = index % 3 ? "whole" : "other",
            .line = index,
            .description = {(const uint8_t *)&description, index % 4 ? sizeof(description) : 0}};
        catalog_add_function(catalog, &function);
        for (int role = 0; role < ROLES; role++)
            catalog_add_event(catalog, (struct event_role){.role = role, .function = index});
    }
    for (size_t index = 0; index < sizeof(scene->stream->noise); index++)
        scene->stream->noise[index] = random_below(&scene->seed, 3);
}

static void scene_deinit(struct scene *scene)
{
    stream_destroy(scene->stream);
    pool_deinit(&scene->payloads);
    for (size_t thread = 0; thread < THREADS; thread++)
        ARRAY_FREE(&scene->stacks[thread]);
}

static void scene_append(struct scene *scene, struct call call, enum role role, size_t size,
                         struct buffer *records)
{
    struct bytes payload = {scene->stream->noise + random_below(&scene->seed, 4), size};
    raw_event_append(records, &(struct raw_event){
                                  scene->ticks, call.position + (role == ROLE_RETURN_SITE ? 8 : 0),
                                  call.function * ROLES + role, payload});
}

static void scene_append_record(struct scene *scene, size_t thread, struct buffer *records)
{
    uint64_t *seed = &scene->seed, oddity = random_below(seed, 60);
    __auto_type stack = &scene->stacks[thread];
    struct call call = stack->count ? ARRAY_LAST(stack) : (struct call){0, OUTERMOST};
    enum role role = oddity < 10 ? ROLE_RETURN_SITE : ROLE_RETURN;
    if (random_below(seed, 40) < stack->count && call.position < OUTERMOST - 1024) {
        /* Now and then a frame is skipped. */
        call = oddity == 0 && stack->count > 9 ? stack->items[stack->count - 2] : call;
        while (stack->count && ARRAY_LAST(stack).position <= call.position)
            stack->count--;
    } else {
        role = oddity == 0 ? ROLE_PIECE_ENTRY : ROLE_ENTRY;
        call.position -= oddity < 10 ? 0 : 16 * oddity;
        call.function = random_below(seed, 1 + random_below(seed, FUNCTIONS));
        ARRAY_PUSH(stack, call);
    }

    bool is_bare = scene->manner == MANNER_BARE && random_below(seed, 4);
    scene->ticks += random_below(seed, is_bare ? 200 : 1 << random_below(seed, 16));
    scene_append(scene, call, role,
                 is_bare ? 0 : random_below(seed, random_below(seed, 20) ? 40 : 400), records);
}

/* Every fourth function has the same form of result. */
static void scene_append_chain(struct scene *scene, size_t thread, struct buffer *records)
{
    __auto_type stack = &scene->stacks[thread];
    struct call call = {.position = (stack->count ? ARRAY_LAST(stack).position : OUTERMOST) - 16};
    for (size_t count = 1 + random_below(&scene->seed, 600); count; count--) {
        call.function = 4 * random_below(&scene->seed, FUNCTIONS / 4) + 3;
        scene_append(scene, call, ROLE_ENTRY, 0, records);
    }
    scene_append(scene, call, ROLE_RETURN, random_below(&scene->seed, 2000), records);
}

/* Records from traps take the general path. */
static void scene_play(struct scene *scene, struct sink *sink, bool by_trap)
{
    struct event_clock clock = {.source = CLOCK_SOURCE_SYSTEM, .scale = CLOCK_SCALE_ONE / 4 * 3};
    struct recorder *recorder = recorder_create(&(struct recorder_options){
        .catalog = &scene->stream->catalog, .clock = &clock, .sink = sink});
    struct recorded_thread *threads[THREADS] = {0};
    for (size_t thread = 0; thread < THREADS; thread++) {
        struct thread_birth birth = {ORIGIN_SIBLING, threads[0], .pid = 1, .tid = 1 + (int)thread};
        threads[thread] = recorder_begin_thread(recorder, &birth, 0);
    }

    for (int turn = 0; turn < 100; turn++) {
        size_t thread = random_below(&scene->seed, THREADS);
        SCOPED_ARRAY struct buffer records = {0};
        for (size_t count = random_below(&scene->seed, 2000); count; count--) {
            scene_append_record(scene, thread, &records);
            if (scene->manner == MANNER_CHAINED && !random_below(&scene->seed, 2000))
                scene_append_chain(scene, thread, &records);
        }
        recorded_thread_add(threads[thread], buffer_bytes(&records), by_trap);
        if (!random_below(&scene->seed, 5))
            recorded_thread_stood_still(threads[thread], 100);
    }
    for (size_t thread = 0; thread < THREADS; thread++) {
        struct call outermost = scene->stacks[thread].items[0];
        SCOPED_ARRAY struct buffer last = {0};
        scene_append(scene, outermost, ROLE_RETURN, 0, &last);
        recorded_thread_add(threads[thread], buffer_bytes(&last), by_trap);
        recorded_thread_end(threads[thread], NULL, scene->ticks);
    }
    recorder_destroy(recorder);
}

TEST(a_trace_is_the_same_whether_it_takes_walks_or_events)
{
    for (uint64_t seed = 0; seed < 2 * (uint64_t)MANNER_COUNT; seed++) {
        struct scene expected, walked;
        scene_init(&expected, seed);
        scene_play(&expected, &expected.sink, true);

        struct error error;
        scene_init(&walked, seed);
        SCOPED_FD int fd = memfd_create("trace", 0);
        struct trace_writer *writer = trace_writer_create(
            &walked.stream->catalog, &(struct trace_writer_options){TRACE_TO_FILE, .fd = fd});
        scene_play(&walked, trace_writer_sink(writer), false);
        assert_true(trace_writer_finish(writer, &error));
        trace_writer_destroy(writer);

        SCOPED_TRACE_READER struct trace_reader *reader = reader_of(fd);
        const struct trace_outline *outline = trace_reader_outline(reader);
        assert_int_equal(outline->totals.events, expected.stream->events.count);
        assert_int_equal(outline->totals.calls, expected.stream->calls);

        /* A snapshot holds the frames that walks have left open. */
        assert_true(outline->chunks.count > 2);
        for (size_t chunk = 0; chunk < outline->chunks.count; chunk += 2) {
            trace_reader_seek(reader, chunk);
            size_t first = outline->chunks.items[chunk].before.events;
            assert_int_equal(assert_reads_from(reader, expected.stream, first),
                             expected.stream->events.count);
        }
        scene_deinit(&expected);
        scene_deinit(&walked);
    }
}

RUN_TESTS(cmocka_unit_test(a_trace_is_the_same_whether_it_takes_walks_or_events))
