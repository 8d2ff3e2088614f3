/* Sorting by address, several times faster than qsort on a module's worth of items. */
#pragma once

#include "base/array.h"

/* Orders items by their leading uint64_t. Those with equal keys keep their order. */
#define ARRAY_SORT_BY_KEY(array) sort_by_key((array)->items, (array)->count, ARRAY_ITEM_SIZE(array))

void sort_by_key(void *items, size_t count, size_t item_size);
