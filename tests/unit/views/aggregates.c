#include "tests/unit/filters/script.h"
#include "tracer/views/call_graph.h"
#include "tracer/views/statistics.h"

#include <inttypes.h>

static void expect_statistics(const char *source, bool is_by_thread, const char *expected)
{
    SCOPED_SCRIPT struct script script = script_parse(source);
    struct labels labels = {.catalog = &script.catalog};
    struct statistics statistics = {.labels = &labels, .is_by_thread = is_by_thread};
    statistics_take(&statistics, script_batch(&script));
    statistics_sort(&statistics, STATISTIC_TOTAL);
    SCOPED_TEXT struct text rows = {0};
    ARRAY_EACH(function, &statistics.functions)
        text_add_format(&rows, "%s*%" PRIu64 " %" PRIu64 "/%" PRIu64 "; ", (*function)->label->name,
                        (*function)->calls, (*function)->self_ns, (*function)->total_ns);
    assert_string_equal(text_string(&rows), expected);
    statistics_deinit(&statistics);
    labels_deinit(&labels);
}

TEST(a_recursive_function_has_its_time_counted_once)
{
    expect_statistics("f( 10 g( f( 100 ) ) )", false, "f*2 113/115; g*1 2/103; ");
}

TEST(a_function_open_in_two_threads_is_counted_in_both)
{
    /* Thread 2 recurses after thread 1 has left: its inner call is still not the outermost. */
    const char *source = "f( @2 f( @1 ) @2 f( 100 ) )";
    expect_statistics(source, false, "f*3 107/107; ");
    expect_statistics(source, true, "f*1 3/3; f*2 104/104; ");
}

TEST(copies_of_a_function_share_a_label_and_namesakes_do_not)
{
    SCOPED_SCRIPT struct script script = script_parse("");
    struct traced_function function = {.name = "parse", .file = "a.c", .line = 3};
    catalog_add_function(&script.catalog, &function);
    function.linkage_name = "parse.isra.0";
    catalog_add_function(&script.catalog, &function);
    function.file = "b\033.c";
    catalog_add_function(&script.catalog, &function);
    struct labels labels = {.catalog = &script.catalog};
    assert_ptr_equal(labels_get(&labels, 0), labels_get(&labels, 1));
    assert_string_equal(labels_get(&labels, 2)->file, "b\\033.c");
    labels_deinit(&labels);
}

TEST(the_graph_merges_threads_and_puts_the_longest_first)
{
    SCOPED_SCRIPT struct script script = script_parse("a( b() c( 50 ) b( d() ) ) @2 a( b() )");
    struct labels labels = {.catalog = &script.catalog};
    SCOPED_CALL_GRAPH struct call_graph graph = {.labels = &labels};
    call_graph_take(&graph, script_batch(&script));
    call_graph_sort(&graph);
    SCOPED_TEXT struct text rows = {0};
    for (const struct call_node *node = call_node_next(&graph.root); node;
         node = call_node_next(node))
        text_add_format(&rows, "%u:%s*%" PRIu64 " %" PRIu64 "/%" PRIu64 "; ", node->depth,
                        node->label->name, node->calls, call_node_self_ns(node), node->total_ns);
    assert_string_equal(text_string(&rows), "1:a*2 6/62; 2:c*1 51/51; 2:b*3 4/5; 3:d*1 1/1; ");
    labels_deinit(&labels);
}

TEST(a_full_graph_counts_what_it_leaves_out)
{
    SCOPED_SCRIPT struct script script = script_parse("f()");
    struct labels labels = {.catalog = &script.catalog};
    SCOPED_CALL_GRAPH struct call_graph graph = {.labels = &labels};
    for (size_t event = 1; event <= 2; event++) {
        for (size_t i = 0; i < CALL_GRAPH_MOST_NODES + 5; i++)
            call_graph_take(&graph, (struct batch){&script.events.items[event], 1});
    }
    assert_int_equal(graph.nodes.count, CALL_GRAPH_MOST_NODES);
    assert_int_equal(graph.calls_left_out, 5);
    assert_int_equal(graph.root.callees_ns, 1);
    labels_deinit(&labels);
}

TEST(percentiles_are_exact_for_a_few_and_close_for_many)
{
    uint64_t seed = 11;
    for (size_t count = 1; count < 100000; count = 3 * count + 1) {
        struct histogram histogram = {0};
        SCOPED_ARRAY ARRAY(uint64_t) all = {0};
        while (all.count < count) {
            ARRAY_PUSH(&all, random_next(&seed) >> random_below(&seed, 64));
            histogram_add(&histogram, ARRAY_LAST(&all));
        }
        ARRAY_SORT(&all, array_compare_keys);
        assert_int_equal(histogram.least_ns, all.items[0]);
        assert_int_equal(histogram.most_ns, ARRAY_LAST(&all));
        for (unsigned percent = 1; percent < 100; percent += 7) {
            uint64_t exact = all.items[(count * percent + 99) / 100 - 1];
            uint64_t found = histogram_percentile(&histogram, percent);
            assert_true(GREATER(exact, found) - LESSER(exact, found) <=
                        (count <= 128 ? 0 : exact / 64));
        }
        uint64_t octaves[65] = {0};
        histogram_count_octaves(&histogram, octaves);
        ARRAY_EACH(ns, &all)
            octaves[*ns ? 64 - __builtin_clzl(*ns) : 0]--;
        assert_memory_equal(octaves, (uint64_t[65]){0}, sizeof octaves);
        histogram_deinit(&histogram);
    }
}

RUN_TESTS(cmocka_unit_test(a_recursive_function_has_its_time_counted_once),
          cmocka_unit_test(a_function_open_in_two_threads_is_counted_in_both),
          cmocka_unit_test(copies_of_a_function_share_a_label_and_namesakes_do_not),
          cmocka_unit_test(the_graph_merges_threads_and_puts_the_longest_first),
          cmocka_unit_test(a_full_graph_counts_what_it_leaves_out),
          cmocka_unit_test(percentiles_are_exact_for_a_few_and_close_for_many))
