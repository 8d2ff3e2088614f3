/* Programs that do unusual things to themselves. The first argument says which; each calls `work`.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))

static char **arguments;
static volatile int total;
static int *volatile nowhere;

KEEP int work(int x)
{
    return total += x;
}

KEEP int first_letter(const char *text)
{
    return text != NULL;
}

KEEP int peek(const volatile int *address)
{
    return *address * 7 + 35;
}

static void *work_once(void *unused)
{
    work(1);
    return unused;
}

static pthread_barrier_t all_started;

static void *work_together(void *unused)
{
    pthread_barrier_wait(&all_started);
    return work_once(unused);
}

static int many_threads(void)
{
    enum {
        COUNT = 2000
    };
    static pthread_t threads[COUNT];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    pthread_barrier_init(&all_started, NULL, COUNT);
    for (int index = 0; index < COUNT; index++) {
        if (pthread_create(&threads[index], &small, work_together, NULL) != 0)
            exit(1);
    }
    for (int index = 0; index < COUNT; index++)
        pthread_join(threads[index], NULL);
    return 0;
}

static int ignores_traps(void)
{
    signal(SIGTRAP, SIG_IGN);
    work(1);
    raise(SIGTRAP);
    return signal(SIGTRAP, SIG_DFL) != SIG_IGN;
}

static void count_signal(int signal)
{
    total += signal;
}

/* Reading the string faults, with SIGSEGV blocked. */
static int blocks_faults(void)
{
    sigset_t only, seen;
    sigemptyset(&only);
    sigaddset(&only, SIGSEGV);
    signal(SIGSEGV, count_signal);
    sigprocmask(SIG_BLOCK, &only, NULL);
    first_letter(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    sigprocmask(SIG_UNBLOCK, &only, &seen);
    raise(SIGSEGV);
    return !sigismember(&seen, SIGSEGV) || work(1) != SIGSEGV + 1;
}

static int ignores_faults(void)
{
    signal(SIGSEGV, SIG_IGN);
    first_letter(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    raise(SIGSEGV);
    return signal(SIGSEGV, SIG_DFL) != SIG_IGN || work(1) != 1;
}

static int keeps_fault_pending(void)
{
    sigset_t all;
    sigfillset(&all);
    signal(SIGSEGV, count_signal);
    sigprocmask(SIG_BLOCK, &all, NULL);
    raise(SIGSEGV);
    first_letter(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    int before = work(1);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    return before != 1 || total != 1 + SIGSEGV;
}

static int keeps_trap_pending(void)
{
    sigset_t all;
    sigfillset(&all);
    signal(SIGTRAP, count_signal);
    sigprocmask(SIG_BLOCK, &all, NULL);
    raise(SIGTRAP);
    int before = work(1);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    return before != 1 || total != 1 + SIGTRAP;
}

static sigjmp_buf escape;

static void jump_out(int signal)
{
    siglongjmp(escape, signal); /* NOLINT(bugprone-signal-handler,cert-sig30-c): as programs do */
}

static int jumps_out_of_faults(void)
{
    signal(SIGSEGV, jump_out);
    for (volatile int round = 0; round < 100; round++) {
        if (!sigsetjmp(escape, 1))
            return peek(nowhere);
    }
    return work(1) != 1;
}

/* The load is two bytes long, so the handler resumes in the middle of a five-byte jump. */
__attribute__((naked, noinline)) int load_or_seven(__attribute__((unused)) const int *address)
{
    __asm__("movl (%rdi), %eax; addl $1, %eax; nop; nop; ret");
}

static void skip_load(int signal, siginfo_t *details, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_RIP] += 2;
    registers[REG_RAX] = signal == details->si_signo ? 6 : 0;
}

static int skips_faults(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = skip_load, .sa_flags = SA_SIGINFO},
              NULL);
    return load_or_seven(nowhere) != 7 || work(1) != 1;
}

static int ignores_children(void)
{
    if (fork() == 0) {
        usleep(20000);
        _exit(0);
    }
    struct epoll_event event;
    return epoll_wait(epoll_create1(0), &event, 1, 200) != 0 || work(1) != 1;
}

static int finds_next(void)
{
    return dlsym(RTLD_NEXT, "puts") != dlsym(RTLD_DEFAULT, "puts") || work(1) != 1;
}

static int call_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    int (*library_work)(int) = library ? dlsym(library, "work") : NULL;
    return !library_work || library_work(1) != 1;
}

static int loads_from_memory(void)
{
    int memory = memfd_create("plugin.so", 0);
    char path[64];
    sendfile(memory, open(arguments[2], O_RDONLY), NULL, 1 << 24);
    snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
    return call_library(path);
}

/* As programs do to get huge pages. */
static int remaps_text(void)
{
    extern char etext;
    char *start = (char *)work - (uintptr_t)work % 4096;
    size_t size = (&etext - start + 4095) / 4096 * 4096;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    mprotect(copy, size, PROT_READ | PROT_EXEC);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
        return 1;
    return !dlopen("libm.so.6", RTLD_NOW) || work(1) != 1;
}

static int forbids_the_clock(void)
{
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    return work(1) != 1;
}

/* As glibc's start-up code asks, but for no feature, so that it does nothing on any processor. */
static int asks_for_shadow_stack(void)
{
    __asm__ volatile("xorl %%esi, %%esi; movl $0x5001, %%edi; movl $158, %%eax; syscall"
                     :
                     :
                     : "rax", "rcx", "rsi", "rdi", "r11", "cc");
    return work(1) != 1;
}

static int forbid(unsigned call)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

/* Runs the rest of its arguments under a filter that kills for memfd_create, or for a rare call. */
static int sandboxes(void)
{
    return forbid(SYS_memfd_create) || execv(arguments[2], arguments + 2);
}

static int contains(void)
{
    return forbid(SYS_kexec_load) || execv(arguments[2], arguments + 2);
}

static int wait_and_work(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
        printf("%d\n", work(1));
        fflush(stdout);
    }
    return 0;
}

static int crowds_its_code(void)
{
    const size_t step = 4096, reach = (size_t)1 << 32;
    char *start = (char *)work - (uintptr_t)work % step - reach;
    for (size_t size = reach; size >= step; size /= 2) {
        for (char *at = start; at < start + 2 * reach; at += size) {
            /* Only the edges of what is mapped need small pieces. */
            if (size < ((size_t)1 << 20) && msync(at, size, MS_ASYNC) == 0)
                continue;
            (void)mmap(at, size, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
        }
        if (size == (size_t)1 << 14)
            break;
    }
    return wait_and_work();
}

/* As a debugger's breakpoint or a hot patch would. The new code returns 7. */
static int rewrites_its_code(void)
{
    char *volatile code = (char *)work;
    mprotect(code - (uintptr_t)code % 4096, 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code, (const unsigned char[]){0xb8, 7, 0, 0, 0, 0xc3}, 6);
    return wait_and_work();
}

/* In a way that no search of its code can find. */
static int takes_gs(void)
{
    static char base[64];
    char *kept;
    volatile int next_request = ARCH_SET_GS + 1;
    syscall(SYS_arch_prctl, next_request - 1, base);
    wait_and_work();
    syscall(SYS_arch_prctl, ARCH_GET_GS, &kept);
    return kept != base;
}

static int handles_faults_in_sandbox(void)
{
    signal(SIGSEGV, count_signal);
    return forbid(SYS_memfd_create) || wait_and_work();
}

/* With its filter in place, calltap cannot put back at once the handler that a trap resets. */
static int blocks_traps_in_sandbox(void)
{
    sigset_t all;
    sigfillset(&all);
    signal(SIGTRAP, count_signal);
    forbid(SYS_memfd_create);
    sigprocmask(SIG_BLOCK, &all, NULL);
    work(1);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    raise(SIGTRAP);
    return total != 1 + SIGTRAP;
}

static int clears_handlers_in_child(void)
{
    signal(SIGTRAP, count_signal);
    struct clone_args request = {.flags = CLONE_CLEAR_SIGHAND, .exit_signal = SIGCHLD};
    long child = syscall(SYS_clone3, &request, sizeof request);
    if (child == 0)
        _exit(first_letter("text") && signal(SIGTRAP, SIG_DFL) != SIG_DFL);
    int status = 0;
    wait(&status);
    return status || work(1) != 1;
}

static int handles_once(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESETHAND},
              NULL);
    raise(SIGTRAP);
    return work(1) != 1 + SIGTRAP || signal(SIGTRAP, SIG_DFL) != SIG_DFL;
}

static void *outlive(void *unused)
{
    exit(wait_and_work());
    return unused;
}

static int ends_first_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, outlive, NULL);
    pthread_exit(NULL);
}

static int forks(void)
{
    int status;
    if (fork() == 0)
        _exit(work(2) != 2);
    wait(&status);
    return status || work(1) != 1;
}

static int waits_in_child(void)
{
    int status;
    if (fork() == 0)
        _exit(wait_and_work());
    wait(&status);
    return status;
}

static int stops_itself(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    raise(SIGSTOP);
    return work(1) != 1;
}

static int crashes(void)
{
    work(1);
    return peek(nowhere) + 1;
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } oddities[] = {
        {"many_threads", many_threads},
        {"ignores_traps", ignores_traps},
        {"blocks_faults", blocks_faults},
        {"ignores_faults", ignores_faults},
        {"keeps_fault_pending", keeps_fault_pending},
        {"keeps_trap_pending", keeps_trap_pending},
        {"jumps_out_of_faults", jumps_out_of_faults},
        {"skips_faults", skips_faults},
        {"ignores_children", ignores_children},
        {"finds_next", finds_next},
        {"loads_from_memory", loads_from_memory},
        {"remaps_text", remaps_text},
        {"forbids_the_clock", forbids_the_clock},
        {"asks_for_shadow_stack", asks_for_shadow_stack},
        {"sandboxes", sandboxes},
        {"contains", contains},
        {"waits", wait_and_work},
        {"crowds_its_code", crowds_its_code},
        {"rewrites_its_code", rewrites_its_code},
        {"takes_gs", takes_gs},
        {"handles_faults_in_sandbox", handles_faults_in_sandbox},
        {"blocks_traps_in_sandbox", blocks_traps_in_sandbox},
        {"clears_handlers_in_child", clears_handlers_in_child},
        {"handles_once", handles_once},
        {"ends_first_thread", ends_first_thread},
        {"forks", forks},
        {"waits_in_child", waits_in_child},
        {"stops_itself", stops_itself},
        {"crashes", crashes},
    };
    arguments = words;
    for (size_t index = 0; count > 1 && index < sizeof oddities / sizeof *oddities; index++) {
        if (strcmp(words[1], oddities[index].name) == 0)
            return oddities[index].run();
    }
    return 2;
}
