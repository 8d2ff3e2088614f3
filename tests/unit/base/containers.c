/* The array, the map and the pool. */
#include "base/array.h"
#include "base/map.h"
#include "base/pool.h"
#include "tests/unit/unit.h"

TEST(an_array_keeps_its_items_in_order_as_it_grows_and_shrinks)
{
    SCOPED_ARRAY ARRAY(int) numbers = {0};
    for (int i = 0; i < 1000; i++)
        ARRAY_PUSH(&numbers, i);
    ARRAY_APPEND(&numbers, ((int[]){1000, 1001}), 2);
    ARRAY_REMOVE(&numbers, 0);
    ARRAY_REMOVE(&numbers, numbers.count - 1);

    int expected = 1;
    ARRAY_EACH(number, &numbers)
        assert_int_equal(*number, expected++);
    assert_int_equal(expected, 1001);
}

TEST(an_item_of_an_array_can_be_pushed_onto_it)
{
    SCOPED_ARRAY ARRAY(int) numbers = {0};
    ARRAY_PUSH(&numbers, 7);
    for (int i = 0; i < 100; i++)
        ARRAY_PUSH(&numbers, ARRAY_LAST(&numbers));
    assert_int_equal(ARRAY_LAST(&numbers), 7);
}

TEST(rank_counts_the_keys_that_are_no_greater)
{
    uint64_t seed = 1;
    SCOPED_ARRAY struct addresses keys = {0};
    for (int round = 0; round < 200; round++) {
        uint64_t key = random_below(&seed, 64) << 58;
        size_t expected = 0;
        ARRAY_EACH(other, &keys)
            expected += *other <= key;
        assert_int_equal(ARRAY_RANK(&keys, key), expected);
        ARRAY_PUSH(&keys, key);
        ARRAY_SORT(&keys, array_compare_keys);
    }
}

TEST(a_map_agrees_with_a_plain_table_through_random_changes)
{
    enum {
        KEYS = 300
    };
    char places[KEYS];
    void *expected[KEYS] = {0};
    SCOPED(map_deinit) struct map map = {0};
    uint64_t seed = 2;
    for (int step = 0; step < 100000; step++) {
        size_t index = random_below(&seed, KEYS);
        uint64_t key = index << 12;
        assert_ptr_equal(map_get(&map, key), expected[index]);
        if (random_below(&seed, 2)) {
            expected[index] = &places[step % KEYS];
            map_put(&map, key, expected[index]);
        } else {
            assert_ptr_equal(map_remove(&map, key), expected[index]);
            expected[index] = NULL;
        }
    }

    size_t visited = 0;
    MAP_EACH(entry, &map) {
        assert_ptr_equal(entry->value, expected[entry->key >> 12]);
        expected[entry->key >> 12] = NULL;
        visited++;
    }
    assert_int_equal(visited, map.count);
    assert_memory_equal(expected, (void *[KEYS]){0}, sizeof expected);
}

TEST(a_pool_gives_zeroed_aligned_memory_that_never_overlaps)
{
    SCOPED(pool_deinit) struct pool pool = {0};
    const char *first = pool_copy_string(&pool, "first and more", 5);
    uint64_t seed = 3;
    for (int i = 0; i < 300; i++) {
        size_t size = random_below(&seed, i % 100 ? 200 : 1 << 20);
        uint8_t *memory = pool_allocate(&pool, size);
        assert_int_equal((uintptr_t)memory % 16, 0);
        assert_null(memchr(memory, 0xff, size));
        memset(memory, 0xff, size);
    }
    assert_string_equal(first, "first");
}

RUN_TESTS(cmocka_unit_test(an_array_keeps_its_items_in_order_as_it_grows_and_shrinks),
          cmocka_unit_test(an_item_of_an_array_can_be_pushed_onto_it),
          cmocka_unit_test(rank_counts_the_keys_that_are_no_greater),
          cmocka_unit_test(a_map_agrees_with_a_plain_table_through_random_changes),
          cmocka_unit_test(a_pool_gives_zeroed_aligned_memory_that_never_overlaps))
