#include "base/array.h"

static uint64_t key_of(const void *item)
{
    uint64_t key;
    memcpy(&key, item, sizeof key);
    return key;
}

void array_remove(void *items, size_t *count, size_t index, size_t item_size)
{
    char *item = (char *)items + index * item_size;
    memmove(item, item + item_size, (--*count - index) * item_size);
}

size_t array_rank(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        if (key_of((const char *)items + (low + half) * item_size) <= key) {
            low += half + 1;
            count -= half + 1;
        } else {
            count = half;
        }
    }
    return low;
}

int array_compare_keys(const void *left, const void *right)
{
    return ORDER_OF(key_of(left), key_of(right));
}
