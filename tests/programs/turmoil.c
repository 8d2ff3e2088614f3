/*
 * Everything at once, in several threads: fork, posix_spawn, dlopen, faults that resume, queued
 * signals, and traps with every signal blocked. It answers each line on stdin with "ok" once every
 * thread has done another round, and aborts if anything is amiss. Its argument is a library.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

static char **arguments;
static int *page;
static atomic_int expected_value, traps;

KEEP int work(int x)
{
    return x * 3 + 1;
}

KEEP int peek(const volatile int *address)
{
    return *address * 7 + 35;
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

static void expect_exit(pid_t child, int code)
{
    int status;
    require(waitpid(child, &status, 0) == child, "waitpid");
    require(WIFEXITED(status) && WEXITSTATUS(status) == code, "a child's status");
}

KEEP void forks(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(work((int)measure("two")));
    expect_exit(child, 10);
}

KEEP void spawns(void)
{
    pid_t child;
    char *command[] = {arguments[0], NULL};
    require(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0, "posix_spawn");
    expect_exit(child, 4);
}

KEEP void loads(void)
{
    void *library = dlopen(arguments[1], RTLD_NOW);
    int (*its_work)(int) = library ? dlsym(library, "work") : NULL;
    require(its_work && its_work(2) == 7 && dlclose(library) == 0, "dlopen");
}

KEEP void on_fault(int signal)
{
    require(signal == SIGSEGV && mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0, "mprotect");
}

KEEP void faults(void)
{
    mprotect(page, 4096, PROT_NONE);
    require(peek(page) == 35, "a resumed fault");
}

KEEP void on_queued(int signal, siginfo_t *details, void *context)
{
    require(context && signal == SIGRTMIN && details->si_value.sival_int == expected_value++,
            "the order of queued signals");
}

KEEP void on_trap(int signal)
{
    traps += signal == SIGTRAP;
}

KEEP void blocks(void)
{
    sigset_t all, before, during;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    require(work(1) == 4, "work");
    pthread_sigmask(SIG_SETMASK, &before, &during);
    require(sigismember(&during, SIGTRAP), "the signal mask");
}

KEEP void calculates(void)
{
    for (int step = 0; step < 100; step++)
        require(work(step) == step * 3 + 1 && measure("four") == 4, "arithmetic");
}

static pthread_t calculator;

KEEP void signals(void)
{
    static int value;
    for (int burst = 0; burst < 4; burst++)
        pthread_sigqueue(calculator, SIGRTMIN, (union sigval){.sival_int = value++});
    while (expected_value != value)
        usleep(100);
}

static struct chore {
    void (*run)(void);
    atomic_int rounds;
} chores[] = {{calculates, 0}, {forks, 0},  {spawns, 0}, {loads, 0},
              {faults, 0},     {blocks, 0}, {signals, 0}};
enum {
    CHORE_COUNT = sizeof chores / sizeof *chores
};

static void *repeat(void *argument)
{
    for (struct chore *chore = argument;; chore->rounds++) {
        chore->run();
        usleep(chore->run == calculates ? 10 : 2000);
    }
}

int main(int count, char **words)
{
    if (count < 2)
        return work(1);
    arguments = words;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = on_trap}, NULL);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_queued, .sa_flags = SA_SIGINFO},
              NULL);
    for (int index = 0; index < CHORE_COUNT; index++) {
        pthread_t thread;
        pthread_create(index ? &thread : &calculator, NULL, repeat, &chores[index]);
    }

    while (getchar() != EOF) {
        for (struct chore *chore = chores; chore < chores + CHORE_COUNT; chore++) {
            for (int seen = chore->rounds; chore->rounds == seen;)
                usleep(200);
        }
        puts("ok");
        fflush(stdout);
    }
    struct sigaction kept;
    sigaction(SIGTRAP, NULL, &kept);
    _exit(traps != 0 || kept.sa_handler != on_trap);
}
