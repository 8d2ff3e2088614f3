#include "tracer/process/restart.h"

#include "base/monotonic.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* The kernel's own result for "again, or EINTR if a handler runs". */
    ERESTARTNOHAND = 514,
    NS_PER_TIMEVAL_UNIT = 1000
};

enum timeout_form {
    TIMEOUT_UNKNOWN,
    TIMEOUT_MILLISECONDS,
    TIMEOUT_TIMESPEC,
    /* The argument is a socket. */
    TIMEOUT_RECEIVING,
    TIMEOUT_SENDING,
};

/* Each has done nothing if it fails with EINTR, and so is safe to make again. */
static const struct leaky_call {
    uint64_t number;
    enum timeout_form form;
    unsigned argument;
    /* What it gives when its time is up. */
    int64_t result;
} LEAKY_CALLS[] = {
    {SYS_epoll_wait, TIMEOUT_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait, TIMEOUT_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, -EAGAIN},
    {SYS_semtimedop, TIMEOUT_TIMESPEC, 3, -EAGAIN},
    {SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0},
    {SYS_accept, TIMEOUT_RECEIVING, 0, -EAGAIN},
    {SYS_accept4, TIMEOUT_RECEIVING, 0, -EAGAIN},
    {SYS_read, TIMEOUT_RECEIVING, 0, -EAGAIN},
    {SYS_readv, TIMEOUT_RECEIVING, 0, -EAGAIN},
    {SYS_recvfrom, TIMEOUT_RECEIVING, 0, -EAGAIN},
    {SYS_recvmsg, TIMEOUT_RECEIVING, 0, -EAGAIN},
    {SYS_recvmmsg, TIMEOUT_RECEIVING, 0, -EAGAIN},
    {SYS_connect, TIMEOUT_SENDING, 0, -EINPROGRESS},
    {SYS_write, TIMEOUT_SENDING, 0, -EAGAIN},
    {SYS_writev, TIMEOUT_SENDING, 0, -EAGAIN},
    {SYS_sendto, TIMEOUT_SENDING, 0, -EAGAIN},
    {SYS_sendmsg, TIMEOUT_SENDING, 0, -EAGAIN},
    {SYS_sendmmsg, TIMEOUT_SENDING, 0, -EAGAIN},
    {SYS_sendfile, TIMEOUT_SENDING, 0, -EAGAIN},
    {SYS_semop, TIMEOUT_UNKNOWN, 0, 0},
    {SYS_splice, TIMEOUT_UNKNOWN, 0, 0},
    {SYS_io_uring_enter, TIMEOUT_UNKNOWN, 0, 0},
};

static const struct leaky_call *leaky_call_find(uint64_t number)
{
    for (size_t index = 0; index < COUNT_OF(LEAKY_CALLS); index++) {
        if (LEAKY_CALLS[index].number == number)
            return &LEAKY_CALLS[index];
    }
    return NULL;
}

static struct timespec socket_timeout(pid_t pid, int their_fd, int option)
{
    SCOPED_FD int process = (int)syscall(SYS_pidfd_open, pid, 0);
    SCOPED_FD int copy = (int)syscall(SYS_pidfd_getfd, process, their_fd, 0);
    struct timeval limit = {0};
    socklen_t size = sizeof limit;
    if (copy >= 0)
        getsockopt(copy, SOL_SOCKET, option, &limit, &size);
    return (struct timespec){limit.tv_sec, limit.tv_usec * NS_PER_TIMEVAL_UNIT};
}

/* Zero if the call has none, or none that we can learn. */
static struct timespec thread_timeout(const struct thread *thread, const struct leaky_call *call)
{
    const struct user_regs_struct *registers = &thread->registers;
    const uint64_t arguments[] = {registers->rdi, registers->rsi, registers->rdx, registers->r10,
                                  registers->r8};
    uint64_t argument = arguments[call->argument];
    struct timespec limit = {0};
    switch (call->form) {
    case TIMEOUT_UNKNOWN:
        break;
    case TIMEOUT_MILLISECONDS: {
        int64_t ns = (int64_t)GREATER((int)argument, 0) * NS_PER_MILLISECOND;
        return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    }
    case TIMEOUT_TIMESPEC:
        thread_read(thread, argument, &limit, sizeof limit);
        break;
    case TIMEOUT_RECEIVING:
        return socket_timeout(thread->pid, (int)argument, SO_RCVTIMEO);
    case TIMEOUT_SENDING:
        return socket_timeout(thread->pid, (int)argument, SO_SNDTIMEO);
    }
    return limit;
}

static bool thread_has_waited_enough(const struct thread *thread, const struct leaky_call *call)
{
    struct timespec limit = thread_timeout(thread, call);
    double limit_ns = (double)limit.tv_sec * NS_PER_SECOND + (double)limit.tv_nsec;
    return limit_ns > 0 && (double)(monotonic_ns() - thread->waits_again_since_ns) >= limit_ns;
}

void thread_restart_system_call(struct thread *thread)
{
    struct user_regs_struct *registers = &thread->registers;
    const struct leaky_call *call =
        (int64_t)registers->rax == -EINTR ? leaky_call_find(registers->orig_rax) : NULL;
    if (!call) {
        if (thread_is_waiting_again(thread) && thread->stop == STOP_SYSTEM_CALL &&
            ptrace_is_at_system_call_exit(thread->tid))
            thread->waits_again_since_ns = 0;
    } else if (thread_is_waiting_again(thread) && thread_has_waited_enough(thread, call)) {
        registers->rax = call->result;
        thread->waits_again_since_ns = 0;
    } else {
        registers->rax = -ERESTARTNOHAND;
        if (!thread_is_waiting_again(thread))
            thread->waits_again_since_ns = monotonic_ns();
    }
}
