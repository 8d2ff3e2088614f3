/*
 * Programs that do something at the worst moment for a tracer, over and over. The first argument
 * says which, and the second is a library. Each calls `work` ROUNDS times, and ends with 0.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

enum {
    ROUNDS = 1000,
    NOBODY = 65534
};

static char **arguments;
static pthread_t first_thread;
static atomic_int handled;
static const char *unreadable;

KEEP int work(int x)
{
    return x * 3 + 1;
}

KEEP int has_text(const char *text)
{
    return text != NULL;
}

KEEP int peek(const volatile int *address)
{
    return *address * 7 + 35;
}

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "wrong: %s\n", what);
    _exit(1);
}

static void *repeat(void *chore)
{
    for (;;)
        ((void (*)(void))chore)();
}

static void repeat_in_thread(void (*chore)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, repeat, chore);
}

static void expect_success(pid_t child)
{
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "a child's status");
}

static void count_signal(int signal)
{
    handled += signal != 0;
}

static void discount_signal(int signal)
{
    handled -= signal != 0;
}

static void reload_library(void)
{
    void *library = dlopen(arguments[2], RTLD_NOW);
    require(library && dlclose(library) == 0, "dlopen");
}

/* Makes the tracer's probes raise SIGTRAP or SIGSEGV while those are blocked. */
static void fault_while_blocked(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    has_text(unreadable);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The delays sweep the timer's signal across the instructions of sigaction. */
static void change_action_under_signal(int turn)
{
    struct sigaction wanted = {.sa_handler = turn % 2 ? count_signal : discount_signal}, kept;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 5 + turn % 7}}, NULL);
    for (volatile int delay = 0; delay < turn * 7 % 12000; delay++)
        continue;
    sigaction(SIGSEGV, &wanted, NULL);
    fault_while_blocked();
    sigaction(SIGSEGV, NULL, &kept);
    require(kept.sa_handler == wanted.sa_handler, "the handler");
}

static void changes_actions_under_signals(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        signal(SIGALRM, work(round) % 2 ? count_signal : SIG_IGN);
        for (int turn = 3 * round; turn < 3 * round + 3; turn++)
            change_action_under_signal(turn);
    }
}

static void handles_what_others_block(void)
{
    signal(SIGSEGV, count_signal);
    signal(SIGTRAP, count_signal);
    fault_while_blocked();
    repeat_in_thread(fault_while_blocked);
    for (int round = 0; round < ROUNDS; round++)
        raise(work(round) % 2 ? SIGSEGV : SIGTRAP);
    require(handled == ROUNDS, "the count of signals");
}

static atomic_bool has_begun;

static void *fault_once_soon(void *delay)
{
    has_begun = true;
    for (volatile int turn = 0; turn < *(int *)delay; turn++)
        continue;
    fault_while_blocked();
    return NULL;
}

/* Each child has one chance, since it is the first reset that nothing has warned of. */
static void handles_as_another_first_blocks(void)
{
    signal(SIGSEGV, count_signal);
    signal(SIGTRAP, count_signal);
    for (int round = 0; round < ROUNDS; round++) {
        pid_t child = work(round) % 5 ? -1 : fork();
        if (child == 0) {
            pthread_t thread;
            pthread_create(&thread, NULL, fault_once_soon, &(int){round * 100});
            while (!has_begun)
                sched_yield();
            for (int turn = 0; turn < 4; turn++)
                raise(turn % 2 ? SIGSEGV : SIGTRAP);
            _exit(handled != 4);
        }
        if (child > 0)
            expect_success(child);
    }
}

static void asks_for_what_others_block(void)
{
    signal(SIGSEGV, count_signal);
    repeat_in_thread(fault_while_blocked);
    for (int round = 0; round < ROUNDS; round++) {
        struct sigaction old, same = {.sa_handler = count_signal};
        sigaction(SIGSEGV, work(round) % 2 ? &same : NULL, &old);
        require(old.sa_handler == count_signal, "the old handler");
    }
}

static void forks_while_others_block(void)
{
    signal(SIGSEGV, count_signal);
    repeat_in_thread(fault_while_blocked);
    for (int round = 0; round < ROUNDS; round++) {
        if (work(round) % 10)
            continue;
        pid_t child = fork();
        if (child == 0)
            _exit(raise(SIGSEGV) != 0 || handled != 1);
        expect_success(child);
    }
}

static void spin(void)
{
    has_text("text");
}

/* Each stop is followed at once by SIGCONT, so the child must never stay stopped. */
static void stop_and_continue(void (*chore)(void))
{
    atomic_int *beats = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;; ++*beats)
            chore();
    }
    for (int round = 0; round < ROUNDS; round++) {
        kill(child, SIGSTOP);
        for (volatile int delay = 0; delay < round * 100; delay++)
            continue;
        kill(child, SIGCONT);
        work(round);
        for (int seen = *beats, tries = 0; *beats < seen + 2; usleep(100))
            require(tries++ < 30000, "it stays stopped");
    }
}

static void is_stopped_while_busy(void)
{
    stop_and_continue(spin);
}

static void is_stopped_while_loading(void)
{
    stop_and_continue(reload_library);
}

static void send_ignored_signal(void)
{
    pthread_kill(first_thread, SIGWINCH);
    usleep(2000);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void expect_timeout(bool has_timed_out, const char *call)
{
    static double last;
    require(has_timed_out && seconds() - last >= 0.1, call);
    last = seconds();
}

static void wait_for_timeouts(void)
{
    const struct timespec limit = {0, 100000000};
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    int events = epoll_create1(0), ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 110000},
               sizeof(struct timeval));

    expect_timeout(true, "the start");
    expect_timeout(nanosleep(&limit, NULL) == 0, "nanosleep");
    expect_timeout(ppoll(NULL, 0, &limit, &none) == 0, "ppoll");
    expect_timeout(pselect(0, NULL, NULL, NULL, &limit, &none) == 0, "pselect");
    expect_timeout(epoll_wait(events, &event, 1, 100) == 0, "epoll_wait");
    expect_timeout(epoll_pwait2(events, &event, 1, &limit, &none) == 0, "epoll_pwait2");
    expect_timeout(sigtimedwait(&none, NULL, &limit) < 0 && errno == EAGAIN, "sigtimedwait");
    expect_timeout(read(ends[0], &event, 1) < 0 && errno == EAGAIN, "read");
    for (int round = 0; round < ROUNDS; round++)
        work(round);
}

static void times_out_under_ignored_signals(void)
{
    repeat_in_thread(send_ignored_signal);
    wait_for_timeouts();
}

static void times_out_while_loading(void)
{
    repeat_in_thread(reload_library);
    wait_for_timeouts();
}

static atomic_int sent;

static void send_one_signal(void)
{
    if (sent == handled) {
        sent++;
        pthread_kill(first_thread, SIGUSR1);
    }
    usleep(100);
}

static void suspends_while_loading(void)
{
    sigset_t only, none, after;
    sigemptyset(&none);
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    signal(SIGUSR1, count_signal);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    repeat_in_thread(reload_library);
    repeat_in_thread(send_one_signal);
    int events = epoll_create1(0);
    for (int round = 0; round < ROUNDS; round++) {
        struct epoll_event event;
        int result = round % 3 == 0   ? sigsuspend(&none)
                     : round % 3 == 1 ? ppoll(NULL, 0, NULL, &none)
                                      : epoll_pwait(events, &event, 1, -1, &none);
        require(result < 0 && errno == EINTR && handled == round + 1, "one signal a wait");
        pthread_sigmask(SIG_BLOCK, NULL, &after);
        require(sigismember(&after, SIGUSR1) && !sigismember(&after, SIGUSR2), "the mask");
        work(round);
    }
}

static sigjmp_buf escape;

static void jump_out(int signal)
{
    has_text(unreadable);
    siglongjmp(escape, signal); /* NOLINT(bugprone-signal-handler,cert-sig30-c): as programs do */
}

KEEP int descend(const char *text, int depth) /* NOLINT(misc-no-recursion) */
{
    volatile int room[8] = {depth};
    return depth < 0 ? 0 : descend(text, depth + 1) + room[0];
}

static void *overflow_repeatedly(void *unused)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = jump_out, .sa_flags = SA_ONSTACK}, NULL);
    for (volatile int round = 0; round < ROUNDS; round++) {
        if (work(round) % 50 == 0 && !sigsetjmp(escape, 1))
            descend("text", 0);
    }
    return unused;
}

static void overflows_its_stack(void)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 15);
    pthread_create(&thread, &small, overflow_repeatedly, NULL);
    pthread_join(thread, NULL);
}

static void *exec_self(void *unused)
{
    usleep(getpid() % 16 * 200);
    execl(arguments[0], arguments[0], "returns", NULL);
    return unused;
}

static void fork_and_wait(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!has_text("text"));
    expect_success(child);
}

static void end_in_turmoil(bool is_killed)
{
    for (int round = 0; round < ROUNDS; round++) {
        if (work(round) % 20)
            continue;
        pid_t child = fork();
        if (child == 0) {
            pthread_t thread;
            repeat_in_thread(spin);
            repeat_in_thread(fork_and_wait);
            if (!is_killed)
                pthread_create(&thread, NULL, exec_self, NULL);
            repeat(reload_library);
        }
        if (is_killed) {
            usleep(round * 10);
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
        } else {
            expect_success(child);
        }
    }
}

static void execs_in_turmoil(void)
{
    end_in_turmoil(false);
}

static void is_killed_in_turmoil(void)
{
    end_in_turmoil(true);
}

static void hides_and_forks(void)
{
    require(getuid() != 0 || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0), "setuid");
    prctl(PR_SET_DUMPABLE, 0);
    pid_t child = fork();
    int (*library_work)(int) = dlsym(dlopen(arguments[2], RTLD_NOW), "work");
    for (int round = 0; round < ROUNDS / 2; round++)
        require(library_work(round) && has_text(unreadable), "work");
    if (child)
        expect_success(child);
    require(prctl(PR_GET_DUMPABLE) == 0, "it is dumpable");
}

static long arena_inode(void)
{
    char line[512];
    long inode = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        if (!strstr(line, "memfd:"))
            continue;
        require(!inode, "two arenas");
        inode = strtol(strchr(line, ':') + 3, NULL, 10);
    }
    fclose(maps);
    return inode;
}

static void forks_in_private(void)
{
    long inherited = arena_inode();
    for (int is_dumpable = 1; is_dumpable >= 0; is_dumpable--) {
        prctl(PR_SET_DUMPABLE, is_dumpable);
        pid_t child = fork();
        if (child) {
            expect_success(child);
            continue;
        }
        for (int round = 0; round < ROUNDS / 2; round++)
            work(round);
        require(!inherited || (arena_inode() && arena_inode() != inherited), "a shared arena");
        _exit(0);
    }
}

static void start_child(void)
{
    static int count;
    if (count++ < 100 && fork() == 0) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        _exit(getchar() != EOF);
    }
    usleep(5000);
}

static void keeps_forking(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    repeat_in_thread(start_child);
    puts("ready");
    fflush(stdout);
    getchar();
}

static void keeps_execing(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    work(1);
    execv(arguments[0], arguments);
}

static void *calculate(void *unused)
{
    for (int round = 0; round < ROUNDS / 4; round++)
        require(work(round) == round * 3 + 1, "arithmetic");
    for (int round = 0; round < 5 * ROUNDS; round++)
        require(peek(&round) == round * 7 + 35, "arithmetic");
    return unused;
}

/* The program that it becomes must still ignore them. */
static void ignores_traps_in_threads(void)
{
    pthread_t threads[4];
    signal(SIGTRAP, SIG_IGN);
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], NULL, calculate, NULL);
    raise(SIGTRAP);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
    execl(arguments[0], arguments[0], "raises_trap", NULL);
}

static void ignore_traps(void)
{
    require(signal(SIGTRAP, SIG_IGN) == SIG_IGN, "the action is kept");
}

/* The pauses differ, so that some int3s are reached while the other thread is in its call. */
static void ignores_traps_again_and_again(void)
{
    signal(SIGTRAP, SIG_IGN);
    repeat_in_thread(ignore_traps);
    for (int round = 0; round < ROUNDS; round++) {
        for (volatile int pause = round % 100 * 3000; pause; pause--)
            continue;
        work(round);
    }
    raise(SIGTRAP);
    execl(arguments[0], arguments[0], "raises_trap", NULL);
}

static void raises_trap(void)
{
    raise(SIGTRAP);
}

static void returns(void)
{
}

int main(int count, char **words)
{
#define RACE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } races[] = {
        RACE(changes_actions_under_signals),
        RACE(handles_what_others_block),
        RACE(handles_as_another_first_blocks),
        RACE(asks_for_what_others_block),
        RACE(forks_while_others_block),
        RACE(is_stopped_while_busy),
        RACE(is_stopped_while_loading),
        RACE(times_out_under_ignored_signals),
        RACE(times_out_while_loading),
        RACE(suspends_while_loading),
        RACE(overflows_its_stack),
        RACE(execs_in_turmoil),
        RACE(is_killed_in_turmoil),
        RACE(hides_and_forks),
        RACE(forks_in_private),
        RACE(keeps_forking),
        RACE(keeps_execing),
        RACE(ignores_traps_in_threads),
        RACE(ignores_traps_again_and_again),
        RACE(raises_trap),
        RACE(returns),
    };
    arguments = words;
    first_thread = pthread_self();
    unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t index = 0; count > 1 && index < sizeof races / sizeof *races; index++) {
        if (strcmp(words[1], races[index].name) == 0) {
            races[index].run();
            _exit(0);
        }
    }
    return 2;
}
