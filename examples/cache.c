/* A cache with a bug: after some thousands of requests, it loses an entry that it has just stored.
 */
#include <stdio.h>

enum {
    SLOTS = 64,
    EMPTY = 0
};

static struct slot {
    int key, value;
} slots[SLOTS];

int find(int key)
{
    for (int at = key % SLOTS; slots[at].key != EMPTY; at = (at + 1) % SLOTS) {
        if (slots[at].key == key)
            return at;
    }
    return -1;
}

int store(int key, int value)
{
    int at = key % SLOTS;
    while (slots[at].key != EMPTY)
        at = (at + 1) % SLOTS;
    slots[at] = (struct slot){key, value};
    return at;
}

void evict(int at)
{
    slots[at].key = EMPTY;
}

/* Each request stores its key, and retires that of the request before. */
int serve(int key, int previous)
{
    store(key, 2 * key);
    if (previous)
        evict(find(previous));
    return find(key);
}

int main(void)
{
    for (int request = 1, key = 0; request <= 10000; request++) {
        int previous = key;
        key += request == 7000 ? SLOTS : 3;
        if (serve(key, previous) < 0) {
            printf("request %d: key %d is lost\n", request, key);
            return 1;
        }
    }
    return 0;
}
