/* Arrays that are indexed by a small dense number, and grow with zeroed items to hold it. */
#pragma once

#include "base/array.h"

/* Points at the item, until the table next grows. */
#define TABLE_AT(table, index)                                                                     \
    ({                                                                                             \
        size_t table_index = (index);                                                              \
        if (UNLIKELY(table_index >= (table)->count)) {                                             \
            size_t table_added = table_index + 1 - (table)->count;                                 \
            ARRAY_RESERVE(table, table_added);                                                     \
            memset((table)->items + (table)->count, 0, table_added * ARRAY_ITEM_SIZE(table));      \
            (table)->count += table_added;                                                         \
        }                                                                                          \
        &(table)->items[table_index];                                                              \
    })
