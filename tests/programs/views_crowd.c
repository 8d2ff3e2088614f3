/* 2,000 threads, each of which calls 512 different functions twice. */
#include <pthread.h>

enum {
    THREADS = 2000
};

static volatile int sink;

#define EIGHT(each, name)                                                                          \
    each(name##0) each(name##1) each(name##2) each(name##3) each(name##4) each(name##5)            \
        each(name##6) each(name##7)
#define DEFINE(name)                                                                               \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        sink = __COUNTER__;                                                                        \
    }
#define CALL(name) name(), name();

/* A macro cannot expand inside itself, so each level has its own. */
#define ROW(each, name)                                                                            \
    EIGHT(each, name##0)                                                                           \
    EIGHT(each, name##1)                                                                           \
    EIGHT(each, name##2)                                                                           \
    EIGHT(each, name##3)                                                                           \
    EIGHT(each, name##4)                                                                           \
    EIGHT(each, name##5)                                                                           \
    EIGHT(each, name##6)                                                                           \
    EIGHT(each, name##7)
#define ALL(each)                                                                                  \
    ROW(each, task_0)                                                                              \
    ROW(each, task_1)                                                                              \
    ROW(each, task_2)                                                                              \
    ROW(each, task_3)                                                                              \
    ROW(each, task_4)                                                                              \
    ROW(each, task_5)                                                                              \
    ROW(each, task_6)                                                                              \
    ROW(each, task_7)

ALL(DEFINE)

static void *work(void *unused)
{
    ALL(CALL)
    return unused;
}

int main(void)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
