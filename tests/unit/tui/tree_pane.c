/* However the tree pane moves about in a trace, it shows what one plain reading of it shows. */
#include "tracer/tui/tree_pane.h"
#include "tests/unit/filters/script.h"
#include "tracer/trace/writer.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    THREADS = 3,
    STEPS = 500000,
    DEEPEST = 12,
    SAMPLE_EVERY = 9973,
};

struct call {
    uint64_t time_ns, duration_ns;
    uint32_t depth;
    int32_t tid;
    /* An index of the calls. */
    size_t caller;
};

struct calls ARRAY_OF(struct call);
struct indexes ARRAY_OF(size_t);

/* Threads that wander up and down under calls that span chunks. Long names fill chunks sooner. */
static void add_random_script(struct text *source)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g"};
    uint64_t seed = 7;
    size_t depths[THREADS] = {0}, thread = 0;
    for (size_t step = 0; step < STEPS; step++) {
        if (random_next(&seed) % 5000 == 0) {
            thread = random_next(&seed) % THREADS;
            text_add_format(source, "@%zu ", thread + 1);
        }
        size_t floor = 1 + step / (STEPS / 6) % 3, *depth = &depths[thread];
        uint64_t choice = random_next(&seed);
        if (*depth > floor && (*depth == DEEPEST || choice >> 40 & 1)) {
            text_add(source, ") ");
            --*depth;
        } else {
            text_add_format(source, "%s%s( ", choice % 40000 ? names[choice % 7] : "rare",
                            step > STEPS / 2 ? "_with_a_name_that_makes_a_long_payload" : "");
            ++*depth;
        }
    }
}

/* The file stays open, so that its name holds. */
static char *write_random_trace(void)
{
    SCOPED_TEXT struct text source = {0};
    add_random_script(&source);
    SCOPED_SCRIPT struct script script = script_parse(text_string(&source));
    int fd = memfd_create("trace", MFD_CLOEXEC);
    struct trace_writer *writer =
        trace_writer_create(&script.catalog, &(struct trace_writer_options){.fd = fd});
    struct sink *sink = trace_writer_sink(writer);
    sink->take(sink, script_batch(&script));
    struct error error;
    assert_true(trace_writer_finish(writer, &error));
    trace_writer_destroy(writer);
    return string_format("/proc/self/fd/%d", fd);
}

static bool is_patient(void *pages_left, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    return !pages_left || (*(int *)pages_left)-- > 0;
}

struct fixture {
    struct reading reading;
    struct tree_pane tree;
};

static void fixture_init(struct fixture *fixture, const char *path,
                         const struct filter_options *filters)
{
    static const struct view_options options;
    struct error error;
    assert_true(reading_open(&fixture->reading, path, filters, &options, &error));
    fixture->reading.may_go_on = is_patient;
    assert_true(tree_pane_init(&fixture->tree, &fixture->reading, &error));
}

static void fixture_deinit(struct fixture *fixture)
{
    tree_pane_deinit(&fixture->tree);
    reading_close(&fixture->reading);
}

static struct calls read_plainly(const char *path, const struct filter_options *filters)
{
    SCOPED(fixture_deinit) struct fixture plain;
    fixture_init(&plain, path, filters);
    struct calls calls = {0};
    SCOPED_ARRAY struct indexes innermost = {0};
    READING_EACH(event, &plain.reading) {
        size_t *open = TABLE_AT(&innermost, event->stack);
        if (event->kind == EVENT_ENTER) {
            ARRAY_PUSH(&calls, (struct call){event->time_ns, 0, event->depth, event->tid, *open});
            *open = calls.count - 1;
        } else if (event->kind == EVENT_EXIT && calls.count) {
            calls.items[*open].duration_ns = event->duration_ns;
            *open = calls.items[*open].caller;
        }
    }
    return calls;
}

static void expect_cursor_on(struct pane *pane, const struct call *call)
{
    struct line line;
    assert_true(pane_inspect_cursor(pane, &line));
    assert_int_equal(line.time_ns, call->time_ns);
    assert_int_equal(line.depth, call->depth);
    assert_int_equal(line.tid, call->tid);
}

/* Goes up through the callers, each of which must know how long it took. */
static void expect_callers(struct pane *pane, const struct calls *calls, const struct call *call)
{
    uint64_t start = pane->cursor;
    for (;; call = &calls->items[call->caller]) {
        expect_cursor_on(pane, call);
        struct pages *pages = &((struct tree_pane *)pane)->pages;
        struct page *page = pages_get(pages, pane->cursor >> 32);
        struct row *row = &page->rows.items[(uint32_t)pane->cursor];
        pages_close_row(pages, page, row);
        assert_int_equal(row->duration_ns, call->duration_ns);
        assert_false(row->is_context);
        assert_int_equal(pane_move_to_caller(pane), call->depth > 0);
        if (!call->depth)
            break;
    }
    pane->cursor = start;
}

static void expect_same_calls(const struct filter_options *filters, uint32_t levels)
{
    SCOPED_FREE char *path = write_random_trace();
    SCOPED_ARRAY struct calls calls = read_plainly(path, filters);
    assert_true(calls.count > 3);
    for (int direction = BACKWARD; direction <= FORWARD; direction += 2) {
        SCOPED(fixture_deinit) struct fixture fixture;
        fixture_init(&fixture, path, filters);
        struct pane *pane = &fixture.tree.pane;
        pane_show_levels(pane, levels);
        for (size_t i = 0, shown = 0; i < calls.count; i++) {
            const struct call *call = &calls.items[direction == FORWARD ? i : calls.count - 1 - i];
            if (levels && call->depth >= levels)
                continue;
            assert_int_equal(pane_move(pane, direction, 1), 1);
            expect_cursor_on(pane, call);
            if (shown++ % SAMPLE_EVERY < 2)
                expect_callers(pane, &calls, call);
        }
        assert_int_equal(pane_move(pane, direction, 1), 0);
    }
}

TEST(every_call_has_one_line_in_either_direction)
{
    expect_same_calls(&(struct filter_options){0}, 0);
}

TEST(folding_hides_only_the_deeper_calls)
{
    expect_same_calls(&(struct filter_options){0}, 2);
}

TEST(filters_give_what_they_give_in_one_pass)
{
    const char *some[] = {"a*"}, *others[] = {"b*"}, *rare[] = {"rare*"};
    uint64_t tid[] = {2};
    expect_same_calls(&(struct filter_options){.only = {.items = some, .count = 1},
                                               .hidden = {.items = others, .count = 1}},
                      0);
    expect_same_calls(&(struct filter_options){.depth = 2, .tids = {.items = tid, .count = 1}}, 0);
    expect_same_calls(&(struct filter_options){.targets = {.items = rare, .count = 1}}, 0);
    expect_same_calls(&(struct filter_options){.least_ns = 2000}, 0);
    expect_same_calls(&(struct filter_options){.tail = 1000}, 0);
}

TEST(what_a_fold_covers_is_not_read)
{
    SCOPED_FREE char *path = write_random_trace();
    static const struct filter_options everything;
    SCOPED(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, path, &everything);
    struct pages *pages = &fixture.tree.pages;
    size_t middle = pages->places.count / 2;
    assert_false(pages->places.items[0].ends_chunk);
    assert_true(pages_are_covered(pages, middle, &(struct folds){.levels = 1}));
    assert_false(pages_are_covered(pages, middle, &(struct folds){0}));
}

TEST(a_search_that_is_cancelled_leaves_the_cursor_where_it_was)
{
    SCOPED_FREE char *path = write_random_trace();
    static const struct filter_options everything;
    SCOPED(fixture_deinit) struct fixture fixture;
    fixture_init(&fixture, path, &everything);
    struct pane *pane = &fixture.tree.pane;
    pane_move(pane, FORWARD, 5);
    uint64_t start = pane->cursor;
    fixture.reading.watcher = &(int){0};
    assert_false(pane_find(pane, start, FORWARD, line_has_text, "_long_"));
    assert_int_equal(pane->cursor, start);
    fixture.reading.watcher = NULL;
    assert_true(pane_find(pane, start, FORWARD, line_has_text, "_long_"));
}

TEST(case_counts_only_in_a_search_with_a_capital)
{
    assert_string_equal(text_search("a PyDict", "pydict"), "PyDict");
    assert_string_equal(text_search("pydict PyDict", "PyDict"), "PyDict");
    assert_null(text_search("PyDic", "pydict"));
}

RUN_TESTS(cmocka_unit_test(every_call_has_one_line_in_either_direction),
          cmocka_unit_test(folding_hides_only_the_deeper_calls),
          cmocka_unit_test(filters_give_what_they_give_in_one_pass),
          cmocka_unit_test(what_a_fold_covers_is_not_read),
          cmocka_unit_test(a_search_that_is_cancelled_leaves_the_cursor_where_it_was),
          cmocka_unit_test(case_counts_only_in_a_search_with_a_capital))
