/* Attaching to running processes. All the planning is done before any of them is stopped. */
#include "tracer/session/internal.h"

#include "tracer/probes/update.h"
#include "tracer/process/attach.h"

#include <unistd.h>

struct target {
    pid_t pid;
    struct space *space;
};
struct targets ARRAY_OF(struct target);

static bool targets_have(const struct targets *targets, pid_t pid)
{
    ARRAY_EACH(target, targets) {
        if (target->pid == pid)
            return true;
    }
    return false;
}

static bool targets_add(struct targets *targets, struct session *session, pid_t pid,
                        struct error *error)
{
    pid_t tid;
    if (!attach_check(&pid, &tid, error))
        return false;
    if (targets_have(targets, pid))
        return true;

    struct space *space = space_create(&session->tracing, tid, STAGE_RUNNING);
    space->is_named = true;
    space_refresh(space, tid);
    ARRAY_PUSH(targets, (struct target){pid, space});
    OBSERVE(session, loaded, space);
    space_prepare(space);
    return true;
}

/* A child that cannot be traced, or that has just ended, does not spoil the rest. */
static void targets_add_children(struct targets *targets, struct session *session, pid_t parent)
{
    SCOPED_ARRAY struct pids children = {0};
    procfs_children(parent, &children);
    ARRAY_EACH(child, &children) {
        struct error refusal;
        struct thread_status status;
        if (*child != getppid() && !targets_have(targets, *child) &&
            !targets_add(targets, session, *child, &refusal) && procfs_status(*child, &status) &&
            status.has_memory && status.tracer != getpid())
            tracing_warn(&session->tracing, "%s", refusal.message);
    }
}

static void session_describe_attach(struct session *session, pid_t pid)
{
    struct catalog *catalog = session->tracing.catalog;
    catalog->run.attached = true;
    catalog->run.pid = pid;
    catalog->run.command.count = 0;
    session->has_wait_status = false;
    session_add_command(session, pid, &catalog->run.command);
}

static struct task *session_add_seized(struct session *session, struct process *process,
                                       struct space *space, pid_t tid)
{
    char name[THREAD_NAME_SIZE];
    procfs_name(tid, name);
    struct recorded_thread *first = space->tasks.count ? space->tasks.items[0]->recorded : NULL;
    struct thread_birth birth = {first ? ORIGIN_SIBLING : ORIGIN_FIRST, first, .tid = tid,
                                 .name = name};
    return session_add_task(session, process, space, birth);
}

/*
 * The kernel decides at the start of clone whether to report the new thread, and lists it only at
 * the end. So one can slip past every search until its creator has stopped.
 */
bool session_seize_stragglers(struct session *session, struct space *space)
{
    struct process *process = space->tasks.items[0]->process;
    size_t known_count = space->tasks.count;
    SCOPED_ARRAY struct pids tids = {0};
    procfs_threads(process->pid, &tids);
    ARRAY_EACH(tid, &tids) {
        if (!map_get(&session->tasks, *tid) && ptrace_seize(*tid))
            thread_interrupt(&session_add_seized(session, process, space, *tid)->thread);
    }
    return space->tasks.count > known_count;
}

/* Whatever threads were seized become tasks, even on failure, so that leaving lets them go. */
static bool session_seize(struct session *session, const struct target *target, struct error *error)
{
    SCOPED_ARRAY struct pids tids = {0};
    bool is_seized = attach_seize(target->pid, &tids, error);
    if (!tids.count) {
        space_destroy(target->space);
        return false;
    }

    space_reopen(target->space, tids.items[0]);
    struct process *process = session_add_process(session, target->pid);
    ARRAY_EACH(tid, &tids)
        session_add_seized(session, process, target->space, *tid);
    session_add_space(session, target->space);
    session_hold(session, target->space, HOLD_TO_ATTACH);
    return is_seized;
}

static bool session_awaits_attach(const struct session *session)
{
    ARRAY_EACH(space, &session->spaces) {
        if ((*space)->hold == HOLD_TO_ATTACH)
            return true;
    }
    return false;
}

bool session_attach(struct session *session, const struct pids *pids, bool takes_children,
                    int cancel_fd, struct error *error)
{
    SCOPED_ARRAY struct targets targets = {0};
    bool is_fine = true;
    session->tracing.is_attached = true;
    ARRAY_EACH(pid, pids)
        is_fine = is_fine && targets_add(&targets, session, *pid, error);
    size_t named_count = targets.count;
    for (size_t index = 0; is_fine && takes_children && index < targets.count; index++)
        targets_add_children(&targets, session, targets.items[index].pid);
    is_fine = is_fine && planner_check(session->tracing.planner, error);
    if (is_fine && named_count)
        session_describe_attach(session, targets.items[0].pid);

    planner_allow_downloads(session->tracing.planner, false);
    for (size_t index = 0; index < targets.count; index++) {
        if (!is_fine)
            space_destroy(targets.items[index].space);
        else if (!session_seize(session, &targets.items[index], error))
            is_fine = index >= named_count;
        /* One at a time, so that each stands still only for its own patching. */
        while (is_fine && session_awaits_attach(session) && !session_idle(session, cancel_fd))
            session_turn(session);
        /* It may have forked while we were planning. */
        if (is_fine && takes_children)
            targets_add_children(&targets, session, targets.items[index].pid);
    }
    if (is_fine && session->has_failed)
        *error = session->failure;
    return is_fine && !session->has_failed;
}
