/*
 * A server to attach to. Its threads check their own arithmetic, start and end, take signals and
 * wait in epoll_wait. It answers each line on stdin with "ok", and aborts if anything is amiss.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

static volatile uint64_t rounds, ticks;

KEEP uint64_t same(uint64_t x)
{
    return x;
}

KEEP uint64_t mix(uint64_t x, double weight)
{
    return same(x * 2654435761U + (uint64_t)weight);
}

KEEP size_t measure(const char *text)
{
    return strlen(text);
}

KEEP void require(int holds, const char *what)
{
    if (holds)
        return;
    perror(what);
    abort();
}

KEEP void *calculate(void *seed)
{
    uint64_t traced = (uintptr_t)seed, plain = traced;
    for (int step = 0; step < 200; step++) {
        traced = mix(traced, step) + measure("four");
        plain = plain * 2654435761U + step + 4;
    }
    require(traced == plain, "arithmetic");
    return seed;
}

KEEP void on_tick(int signal)
{
    ticks += mix(0, signal) == SIGALRM;
}

static void allow_ticks(int how)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(how, &alarm, NULL);
}

KEEP void *work(void *unused)
{
    allow_ticks(SIG_UNBLOCK);
    for (;; rounds++) {
        calculate(unused);
        usleep(100);
    }
}

KEEP void *breed(void *unused)
{
    for (pthread_t child;; usleep(500)) {
        require(pthread_create(&child, NULL, calculate, &child) == 0, "pthread_create");
        pthread_join(child, NULL);
    }
    return unused;
}

KEEP void serve(int poller)
{
    for (char byte;;) {
        struct epoll_event event;
        require(epoll_wait(poller, &event, 1, -1) == 1, "epoll_wait");
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return;
        for (uint64_t seen = rounds; rounds == seen;)
            usleep(100);
        require(write(STDOUT_FILENO, "ok\n", 3) == 3, "write");
    }
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    allow_ticks(SIG_BLOCK);
    signal(SIGALRM, on_tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_create(&thread, NULL, work, NULL);
    pthread_create(&thread, NULL, breed, NULL);

    int poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN});
    serve(poller);
    return ticks == 0;
}
