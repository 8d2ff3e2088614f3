/*
 * Stays inside clone until a while after a tracer has come. The kernel has then decided not to
 * report the new thread, and does not list it yet. With an argument, it only says whether it can.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((noinline, noipa)) int work(int x)
{
    return x * 3 + 1;
}

static int work_on_request(void *unused)
{
    char request;
    _exit(read(0, &request, 1) != 1 || work(1) != 4 || unused);
}

static int start_thread(int *pidfd)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    return clone(work_on_request, stack + sizeof stack,
                 CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_PIDFD, NULL, pidfd);
}

static int parent_is_traced(void)
{
    char path[64], status[4096] = "";
    snprintf(path, sizeof path, "/proc/%d/status", getppid());
    int fd = open(path, O_RDONLY);
    int is_traced = read(fd, status, sizeof status - 1) <= 0 || !strstr(status, "TracerPid:\t0");
    close(fd);
    return is_traced;
}

static void supply_page_late(int faults, struct uffdio_range page)
{
    struct uffd_msg fault;
    if (read(faults, &fault, sizeof fault) > 0) {
        puts("ready");
        fflush(stdout);
    }
    while (!parent_is_traced())
        usleep(1000);
    usleep(200000);
    ioctl(faults, UFFDIO_ZEROPAGE, &(struct uffdio_zeropage){.range = page});
}

int main(int count, char **words)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    int *pidfd = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_range page = {(size_t)pidfd, 4096};
    int faults = (int)syscall(SYS_userfaultfd, 0);
    if (count > 1 && words[1]) {
        int ends[2];
        _exit(faults < 0 || pipe(ends) != 0 || dup2(ends[0], 0) != 0 || start_thread(pidfd) < 0);
    }

    ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API});
    ioctl(faults, UFFDIO_REGISTER,
          &(struct uffdio_register){page, UFFDIO_REGISTER_MODE_MISSING, 0});
    if (fork() == 0) {
        supply_page_late(faults, page);
        _exit(0);
    }
    if (start_thread(pidfd) > 0)
        pause();
    return 1;
}
