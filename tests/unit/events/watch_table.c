#include "tracer/events/watch_table.h"

#include "tests/unit/unit.h"

#include <stdlib.h>

enum {
    ADDRESS_COUNT = 5000,
    FIRST_ADDRESS = 0x400000
};

TEST(an_address_is_an_entry_and_a_return_address_independently)
{
    struct watch_table table = {0};
    assert_false(watch_table_has_entry(&table, FIRST_ADDRESS));
    watch_table_add(&table, FIRST_ADDRESS, WATCH_ENTRY);
    assert_int_equal(watch_table_find_return(&table, FIRST_ADDRESS), WATCH_NONE);
    watch_table_add(&table, FIRST_ADDRESS, WATCH_UNWATCHABLE);
    assert_int_equal(watch_table_find_return(&table, FIRST_ADDRESS), WATCH_UNWATCHABLE);
    watch_table_add(&table, FIRST_ADDRESS, WATCH_RETURN_SITE);
    assert_int_equal(watch_table_find_return(&table, FIRST_ADDRESS), WATCH_RETURN_SITE);
    assert_true(watch_table_has_entry(&table, FIRST_ADDRESS));
    assert_int_equal(table.count, 2);
    watch_table_deinit(&table);
}

TEST(removing_a_range_keeps_the_rest_and_spares_a_copy)
{
    struct watch_table table = {0};
    for (uint64_t index = 0; index < ADDRESS_COUNT; index++)
        watch_table_add(&table, FIRST_ADDRESS + index, WATCH_ENTRY);
    struct watch_table copy = watch_table_copy(&table);
    watch_table_remove_range(&table, FIRST_ADDRESS + 100, FIRST_ADDRESS + 200);
    for (uint64_t index = 0; index < ADDRESS_COUNT; index++) {
        assert_int_equal(watch_table_has_entry(&table, FIRST_ADDRESS + index), index / 100 != 1);
        assert_true(watch_table_has_entry(&copy, FIRST_ADDRESS + index));
    }
    watch_table_deinit(&table);
    watch_table_deinit(&copy);
}

TEST(the_changes_keep_the_tracees_table_equal)
{
    struct watch_table table = {0};
    SCOPED_FREE uint8_t *mirror = memory_allocate(1, 1 << 20);
    for (uint64_t seed = 1, index = 0; index < ADDRESS_COUNT; index++) {
        watch_table_add(&table, random_next(&seed) >> 17, WATCH_RETURN_SITE);
        if (random_below(&seed, 3))
            continue;
        size_t offset;
        struct bytes changes = watch_table_take_changes(&table, &offset);
        memcpy(mirror + offset, changes.data, changes.size);
        assert_int_equal(memcmp(mirror, table.words, watch_table_size(&table)), 0);
        assert_int_equal(watch_table_take_changes(&table, &offset).size, 0);
    }
    watch_table_deinit(&table);
}

RUN_TESTS(cmocka_unit_test(an_address_is_an_entry_and_a_return_address_independently),
          cmocka_unit_test(removing_a_range_keeps_the_rest_and_spares_a_copy),
          cmocka_unit_test(the_changes_keep_the_tracees_table_equal))
