/*
 * A task: a thread in an address space, with its ring and its place in the trace.
 *
 * A stopped task's rip is either where the thread really is, perhaps in a stub, or has been brought
 * back to the original code. Only the second means anything once the plans change, or to a user.
 */
#pragma once

#include "tracer/probes/space.h"
#include "tracer/process/actions.h"
#include "tracer/process/restart.h"

enum position {
    POSITION_ACTUAL,
    /* rip is an original address, whose instruction has not run. */
    POSITION_BEFORE_PROBES,
    POSITION_AFTER_PROBES,
};

/* The threads of one pid. */
struct process {
    pid_t pid;
    struct actions actions;
    bool knows_actions;
    size_t task_count;
    /* False if that had ended before we attached. */
    bool has_first_thread;
    /* The last of its threads to end waits here for the exit status. */
    struct recorded_thread *last_recorded;
    /* It is followed only because it shares a traced process's memory. */
    bool is_unwanted;
};

/*
 * A signal handler whose rt_sigreturn we must see. Either it was shown an original pc for an
 * instruction that runs in a stub, or it has left by a tail call and so ends nowhere else.
 */
struct detour {
    uint64_t frame_address;
    uint64_t rip, rsp;
    enum position position;
    bool has_escaped;
    unsigned system_calls_outside;
};

struct task {
    struct thread thread;
    struct restart restart;
    struct process *process;
    struct space *space;
    enum position position;

    /* Each may be NULL. */
    struct recorded_thread *recorded;
    struct ring *ring;
    /* For `probe_run`, if it has no ring to itself. */
    uint64_t marker, remembered[RECIPE_REMEMBERED_WORDS];

    /* By the event clock. */
    uint64_t stopped_at, resumed_at;
    /* Its stop broke off a system call, and is no pause of unknown length. */
    bool was_waiting;
    /* Its stop was for no probe or signal of its own, so it needs nothing of a hold. */
    bool is_bystander;
    /* It is inside a system call, and will stop at the end of that. */
    bool is_in_watched_call;
    /* How many of its next system calls are to be watched in any case. */
    unsigned calls_to_watch;
    /* The reasons of the PROBE_STOPs that it has reached, and that have not been served. */
    ARRAY(uint32_t) stops;
    /* One of them was the hook before rt_sigaction. */
    bool is_changing_action;
    /* Its next signal is to be delivered once the other threads stand still. */
    bool awaits_stillness;
    ARRAY(struct detour) detours;
};

void task_join(struct task *task, struct space *space);
/* Drains and gives up its ring. The space is not destroyed. */
void task_quit(struct task *task);

/* The detour for the signal frame at this address, which is made if there is none. */
struct detour *task_detour(struct task *task, uint64_t frame_address);

/* Whether it stands after a system call that it will go on with. */
static inline bool task_is_in_system_call(const struct task *task)
{
    return task->restart.state == RESTART_DUE || thread_will_restart_call(&task->thread);
}

static inline bool task_has_siblings(const struct task *task)
{
    return task->process->task_count > 1;
}

/* Undoes what the kernel did on raising `signal` for something of ours. */
static inline void task_repair_action(struct task *task, int signal)
{
    actions_repair(&task->process->actions, &task->space->injector, &task->thread, signal,
                   task_has_siblings(task));
}

bool task_has_own_ring(const struct task *task);

/* The task is stopped: gives it a ring if its space has stubs, and takes it away if not. */
void task_connect(struct task *task);
/* Takes it away in any case. */
void task_disconnect(struct task *task);
