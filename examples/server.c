/* Serves 100,000 requests, of which one is slow. */
#include <time.h>

#define TRACED __attribute__((noinline))

enum {
    REQUESTS = 100000,
    SLOW_REQUEST = 77777
};

static volatile int sink;

TRACED static int parse(int id)
{
    sink = id;
    return id % 7;
}

TRACED void rebuild_index(const char *table)
{
    sink = (unsigned char)*table;
    nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
}

TRACED static int handle(int id, const char *path)
{
    sink = parse(id) + *path;
    if (id == SLOW_REQUEST)
        rebuild_index("orders");
    return 200;
}

TRACED static void serve(int requests)
{
    for (int id = 0; id < requests; id++)
        sink = handle(id, id % 2 ? "/cart" : "/home");
}

int main(void)
{
    serve(REQUESTS);
    return 0;
}
