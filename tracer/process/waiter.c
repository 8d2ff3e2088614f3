#include "tracer/process/waiter.h"

#include "base/monotonic.h"
#include "tracer/process/ptrace.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    SPIN_NS = 60000,
    MOST_MISSES = 4,
    SPIN_RETRY_PERIOD = 32,
    CROWD_STOPS = 16,
    MOST_RECENT = 8192,
};

bool system_call_clones(uint64_t number)
{
    return number == SYS_fork || number == SYS_vfork || number == SYS_clone || number == SYS_clone3;
}

static enum stop_kind stop_kind_of(int status)
{
    switch (status >> 16) {
    case PTRACE_EVENT_STOP:
        return WSTOPSIG(status) == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK:
        return STOP_CLONE;
    case PTRACE_EVENT_VFORK:
        return STOP_VFORK;
    case PTRACE_EVENT_VFORK_DONE:
        return STOP_VFORK_DONE;
    case PTRACE_EVENT_EXEC:
        return STOP_EXEC;
    case PTRACE_EVENT_EXIT:
        return STOP_EXITING;
    default:
        return WSTOPSIG(status) == (SIGTRAP | 0x80) ? STOP_SYSTEM_CALL : STOP_SIGNAL;
    }
}

/* A stop that was not served before its thread was killed must not be taken for a later one. */
static void waiter_forget(struct waiter *waiter, pid_t tid)
{
    for (size_t index = waiter->queue.count; index-- > waiter->taken;) {
        const struct stop *stop = &waiter->queue.items[index];
        if (stop->tid == tid && !stop_is_final(stop->kind))
            ARRAY_REMOVE(&waiter->queue, index);
    }
}

/* The thread is at its exit stop. Once it goes on, its children have another parent. */
static void waiter_note_abandoned(struct waiter *waiter, pid_t tid)
{
    struct user_regs_struct registers;
    struct thread_status status;
    if (!ptrace_get_registers(tid, &registers) || !system_call_clones(registers.orig_rax) ||
        (int64_t)registers.rax <= 0 || !procfs_status(tid, &status))
        return;
    SCOPED_ARRAY struct pids children = {0};
    procfs_children(status.pid, &children);
    ARRAY_EACH(child, &children)
        ARRAY_PUSH(&waiter->queue, (struct stop){tid, STOP_ABANDONED, *child, ""});
}

static bool waiter_collect(struct waiter *waiter, pid_t wanted, int flags)
{
    int status;
    pid_t tid = waitpid(wanted, &status, __WALL | flags);
    if (wanted < 0)
        waiter->is_alone = tid < 0 && errno == ECHILD;
    if (tid <= 0)
        return false;

    struct stop stop = {tid, STOP_EXITED, status, ""};
    if (WIFSTOPPED(status))
        stop = (struct stop){tid, stop_kind_of(status), WSTOPSIG(status), ""};
    if (stop.kind == STOP_EXITING) {
        procfs_name(tid, stop.name);
        waiter_note_abandoned(waiter, tid);
        ptrace_resume(tid, PACE_FREE, 0);
    }
    if (stop_is_final(stop.kind))
        waiter_forget(waiter, tid);
    else if (waiter->recent.count < MOST_RECENT)
        ARRAY_PUSH(&waiter->recent, tid);
    ARRAY_PUSH(&waiter->queue, stop);
    return true;
}

/*
 * Each wait for any thread walks the kernel's list of them, so collecting a crowd takes quadratic
 * time. A wait for one thread walks nothing, and those that stopped lately are the likely ones.
 */
static void waiter_collect_recent(struct waiter *waiter)
{
    SCOPED_ARRAY struct pids recent = waiter->recent;
    waiter->recent = (struct pids){0};
    ARRAY_EACH(tid, &recent)
        waiter_collect(waiter, *tid, WNOHANG);
}

static void waiter_collect_all(struct waiter *waiter)
{
    for (unsigned count = 1; waiter_collect(waiter, -1, WNOHANG); count++) {
        if (count == CROWD_STOPS)
            waiter_collect_recent(waiter);
    }
}

void waiter_deinit(struct waiter *waiter)
{
    ARRAY_FREE(&waiter->queue);
    ARRAY_FREE(&waiter->recent);
}

bool waiter_poll(struct waiter *waiter, struct stop *stop)
{
    if (!waiter->taken)
        waiter_collect_all(waiter);
    if (!waiter_has_queue(waiter))
        return false;
    *stop = waiter->queue.items[waiter->taken++];
    if (!waiter_has_queue(waiter))
        waiter->taken = waiter->queue.count = 0;
    return true;
}

/*
 * A thread often stops again sooner than we could fall asleep and be woken. But where it has to
 * wait for our processor, spinning only delays it; so after some misses we seldom try.
 */
bool waiter_spin(struct waiter *waiter)
{
    if (waiter->misses++ >= MOST_MISSES && waiter->misses % SPIN_RETRY_PERIOD)
        return false;
    for (uint64_t deadline = monotonic_ns() + SPIN_NS; !waiter_collect(waiter, -1, WNOHANG);) {
        if (waiter->is_alone || monotonic_ns() > deadline)
            return false;
    }
    waiter->misses = 0;
    return true;
}

struct stop waiter_await(struct waiter *waiter, pid_t tid)
{
    for (waiter->is_alone = false; !waiter->is_alone;) {
        if ((waiter_spin(waiter) || waiter_collect(waiter, -1, 0)) &&
            ARRAY_LAST(&waiter->queue).tid == tid)
            return waiter->queue.items[--waiter->queue.count];
    }
    return (struct stop){tid, STOP_EXITING, 0, ""};
}

bool waiter_expects(const struct waiter *waiter, pid_t tid)
{
    siginfo_t ignored;
    if (waitid(P_PID, tid, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
        return true;
    for (size_t index = waiter->taken; index < waiter->queue.count; index++) {
        if (waiter->queue.items[index].tid == tid)
            return true;
    }
    return false;
}

void waiter_defer(struct waiter *waiter, struct stop stop)
{
    ARRAY_PUSH(&waiter->queue, stop);
}

bool waiter_has_signal(struct waiter *waiter, int signal)
{
    waiter_collect_all(waiter);
    for (size_t index = waiter->taken; index < waiter->queue.count; index++) {
        const struct stop *stop = &waiter->queue.items[index];
        if (stop->kind == STOP_SIGNAL && stop->code == signal)
            return true;
    }
    return false;
}

int waiter_reap(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}
