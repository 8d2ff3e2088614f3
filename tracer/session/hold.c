/*
 * Holds: stopping every thread of an address space in order to change it, and setting them going.
 *
 * Nothing here waits. A held space's threads are interrupted, each is kept once its stop has been
 * served, and the turn that finds them all still does the work.
 */
#include "tracer/session/internal.h"

#include "base/monotonic.h"
#include "tracer/probes/drive.h"
#include "tracer/probes/frames.h"
#include "tracer/probes/update.h"

enum {
    PATIENCE_NS = 10 * NS_PER_MILLISECOND,
    RELENT_AFTER_NS = 500 * NS_PER_MILLISECOND,
    HOLD_AGAIN_AFTER_NS = 1000 * NS_PER_MILLISECOND,
};

static bool task_may_run_on(const struct task *task, enum hold reason)
{
    return reason == HOLD_TO_DELIVER && task->is_in_watched_call;
}

static void space_interrupt(struct space *space, enum hold reason)
{
    space->held_since_ns = space->progress_at_ns = monotonic_ns();
    space->is_relenting = false;
    ARRAY_EACH(task, &space->tasks) {
        if ((*task)->thread.state != THREAD_STOPPED && !task_may_run_on(*task, reason))
            thread_interrupt(&(*task)->thread);
    }
}

void session_hold(struct session *session, struct space *space, enum hold reason)
{
    if (space->hold <= HOLD_TO_DELIVER && reason > space->hold)
        space_interrupt(space, reason);
    space->hold = GREATER(space->hold, reason);
    session->has_holds = true;
}

/* The hook stands just before the system call, so running to it takes no signal and no time. */
static void task_change_action(struct task *task)
{
    task->is_changing_action = false;
    task_submerge(task);
    actions_follow_call(&task->process->actions, &task->thread, task_has_siblings(task));
}

/* A thread that we found waiting in the kernel would have waited meanwhile anyway. */
static void task_count_standstill(const struct session *session, struct task *task)
{
    task->resumed_at = session_ticks(session);
    if (task->recorded && !task->was_waiting)
        recorded_thread_stood_still(task->recorded, task->resumed_at - task->stopped_at);
}

/* Watching a call that blocks takes two stops, and spares one for each signal that is delivered. */
static bool task_wants_watching(const struct task *task)
{
    return task->detours.count || task->calls_to_watch || task->is_in_watched_call ||
           (task->space->has_delivered && thread_will_restart_call(&task->thread));
}

static void task_run(struct session *session, struct task *task)
{
    struct thread *thread = &task->thread;
    task_connect(task);
    task_submerge(task);
    session_prepare_delivery(session, task);
    if (task->awaits_stillness)
        return;
    if (task->is_changing_action && !thread_next_signal(thread))
        task_change_action(task);
    task_submerge(task);
    if (thread->state != THREAD_STOPPED)
        return;

    OBSERVE(session, resuming, task);
    if (space_is_stale(task->space))
        session_hold(session, task->space, HOLD_TO_UPDATE);
    task->is_in_watched_call = thread_is_entering_call(thread);
    /* It stops again before it runs an instruction. */
    if (task->space->hold != HOLD_NONE && !task->space->is_relenting &&
        !task_may_run_on(task, task->space->hold))
        thread_interrupt(thread);
    task_count_standstill(session, task);
    bool is_watched = restart_prepare(&task->restart, thread) || task_wants_watching(task);
    thread_resume(thread, is_watched ? PACE_TO_SYSTEM_CALL : PACE_FREE);
    session_note_deadline(session, &task->restart);
}

/* It is inside a system call, or has a signal whose details would not survive an injection. */
static bool task_cannot_stay(const struct session *session, const struct task *task)
{
    const struct thread *thread = &task->thread;
    switch (thread->stop) {
    case STOP_CLONE:
    case STOP_VFORK:
    case STOP_VFORK_DONE:
    case STOP_EXEC:
        return true;
    case STOP_SYSTEM_CALL:
        return thread_is_entering_call(thread);
    case STOP_SIGNAL:
        return thread->held.count && session->state != SESSION_PAUSED;
    case STOP_INTERRUPT:
    case STOP_GROUP:
    case STOP_EXITING:
    case STOP_ABANDONED:
    case STOP_EXITED:
        break;
    }
    return false;
}

void session_continue(struct session *session, struct task *task)
{
    struct space *space = task->space;
    session_serve_stops(session, task);
    if (task->thread.state != THREAD_STOPPED)
        return;
    if (space_is_stale(space))
        session_hold(session, space, HOLD_TO_UPDATE);

    if (space->hold == HOLD_LEFT) {
        task_connect(task);
        session_release_task(session, task);
    } else if (space->hold == HOLD_NONE || (space->is_relenting && task->is_bystander) ||
               task_cannot_stay(session, task)) {
        task_run(session, task);
    } else {
        space->progress_at_ns = monotonic_ns();
        task_surface(task);
        session_serve_stops(session, task);
    }
}

static bool space_is_still(const struct space *space)
{
    ARRAY_EACH(task, &space->tasks) {
        enum thread_state state = (*task)->thread.state;
        if (state != THREAD_STOPPED && state != THREAD_ASLEEP &&
            !task_may_run_on(*task, space->hold))
            return false;
    }
    return space_stopped_task(space);
}

/* One thread that is stuck in the kernel must not keep all the others standing. */
static void space_stop_waiting_for_sleepers(struct space *space)
{
    if (space->is_relenting || monotonic_ns() - space->held_since_ns < PATIENCE_NS)
        return;
    ARRAY_EACH(task, &space->tasks)
        thread_check_asleep(&(*task)->thread);
}

/* A thread may be waiting in the kernel for one that we keep stopped, as userfaultfd has it do. */
static void space_relent_in_turns(struct session *session, struct space *space)
{
    uint64_t waited_ns = monotonic_ns() - space->progress_at_ns;
    if (space->is_relenting && waited_ns >= HOLD_AGAIN_AFTER_NS) {
        space_interrupt(space, space->hold);
    } else if (!space->is_relenting && waited_ns >= RELENT_AFTER_NS && space->hold != HOLD_LEFT &&
               session->state != SESSION_PAUSED) {
        space->is_relenting = true;
        ARRAY_EACH(task, &space->tasks) {
            if ((*task)->thread.state == THREAD_STOPPED && (*task)->is_bystander)
                task_run(session, *task);
        }
    }
}

static void session_note_pause(struct session *session, const struct space *space)
{
    struct run_facts *run = &session->tracing.catalog->run;
    if (run->attached)
        run->pause_ns = GREATER(run->pause_ns, monotonic_ns() - space->held_since_ns);
}

static bool space_learn_actions(struct space *space, struct error *error)
{
    ARRAY_EACH(task, &space->tasks) {
        struct process *process = (*task)->process;
        if (process->knows_actions || !thread_can_run_code(&(*task)->thread))
            continue;
        if (!actions_read(&process->actions, &space->injector, &(*task)->thread, error))
            return error_set(error, "cannot attach to %s (process %d): %s", space_name(space),
                             process->pid, error->message);
        process->knows_actions = true;
    }
    return true;
}

static void space_finish_attach(struct session *session, struct space *space)
{
    if (session_seize_stragglers(session, space))
        return;
    struct error error;
    if (!space_learn_actions(space, &error)) {
        session_fail(session, &error);
        return;
    }
    /* The process may have been killed meanwhile. */
    struct task *survivor = space_stopped_task(space);
    if (survivor)
        session_refresh(session, space, survivor->thread.tid);
    if (!survivor || space->hold != HOLD_TO_ATTACH)
        return;
    space_update(space);
    space_inherit_frames(space);
    space->hold = HOLD_TO_UPDATE;
}

/* This destroys the space, unless a thread of it is asleep. */
static void space_finish_leaving(struct session *session, struct space *space)
{
    space_clear(space);
    space->hold = HOLD_LEFT;
    session_note_pause(session, space);
    for (size_t index = space->tasks.count; index-- > 0;) {
        struct task *task = space->tasks.items[index];
        if (task->thread.state == THREAD_STOPPED)
            session_release_task(session, task);
    }
}

static void space_serve_hold(struct session *session, struct space *space)
{
    if (session->state != SESSION_PAUSED) {
        ARRAY_EACH(task, &space->tasks)
            session_deliver_in_stillness(session, *task);
    }
    if (space->hold == HOLD_TO_ATTACH)
        space_finish_attach(session, space);
    if (space->hold == HOLD_TO_LEAVE) {
        space_finish_leaving(session, space);
        return;
    }
    if (space->hold > HOLD_TO_UPDATE || session->state == SESSION_PAUSED)
        return;

    if (space_is_stale(space) || !space->has_run) {
        session_hold(session, space, HOLD_TO_UPDATE);
        if (!space_is_still(space))
            return;
        space_update(space);
    }
    space->hold = HOLD_NONE;
    session->is_starting = session->is_starting && !space->has_run;
    ARRAY_EACH(task, &space->tasks) {
        if ((*task)->thread.state == THREAD_STOPPED)
            task_run(session, *task);
    }
    session_note_pause(session, space);
}

void session_serve_holds(struct session *session)
{
    if (!session->has_holds)
        return;
    session->has_holds = false;
    for (size_t index = session->spaces.count; index-- > 0;) {
        struct space *space = session->spaces.items[index];
        if (space->hold == HOLD_NONE)
            continue;
        session->has_holds = true;
        space_stop_waiting_for_sleepers(space);
        if (space_is_still(space)) {
            space->is_relenting = false;
            space_serve_hold(session, space);
        } else {
            space_relent_in_turns(session, space);
        }
    }
}

static void session_hold_all(struct session *session, enum hold reason)
{
    ARRAY_EACH(space, &session->spaces)
        session_hold(session, *space, reason);
}

void session_pause(struct session *session)
{
    if (session->state != SESSION_TRACING)
        return;
    session->state = SESSION_PAUSED;
    session_hold_all(session, HOLD_TO_UPDATE);
}

void session_resume(struct session *session)
{
    session->state = SESSION_TRACING;
}

void session_leave(struct session *session)
{
    session->state = SESSION_LEAVING;
    session_hold_all(session, HOLD_TO_LEAVE);
}

void session_kill(struct session *session)
{
    session->state = SESSION_LEAVING;
    MAP_EACH(entry, &session->processes)
        kill((pid_t)entry->key, SIGKILL);
    while (session_is_tracing(session))
        session_turn_patiently(session);
}

bool session_is_still(const struct session *session)
{
    ARRAY_EACH(space, &session->spaces) {
        if ((*space)->hold != HOLD_TO_UPDATE || !space_is_still(*space))
            return false;
    }
    return true;
}

void session_update(struct session *session)
{
    ARRAY_EACH(space, &session->spaces) {
        session_refresh(session, *space, space_stopped_task(*space)->thread.tid);
        if (space_is_stale(*space))
            space_update(*space);
    }
}

static void session_catch_up(struct session *session, struct task *task)
{
    session_serve_stops(session, task);
    if (space_is_stale(task->space))
        space_update(task->space);
}

void session_arrive(struct session *session, struct task *task)
{
    if (task->thread.state != THREAD_STOPPED)
        return;
    task_connect(task);
    task_arrive(task);
    session_catch_up(session, task);
}

void session_step(struct session *session, struct task *task)
{
    session_arrive(session, task);
    if (task->thread.state != THREAD_STOPPED)
        return;
    task_count_standstill(session, task);
    task->stopped_at = task->resumed_at;
    if (task->is_changing_action) {
        task_change_action(task);
        task_surface(task);
    } else {
        task_step_instruction(task);
    }
    session_catch_up(session, task);
}
